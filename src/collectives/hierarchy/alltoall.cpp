// The hierarchical alltoall: the blocks from one part to another travel as one message on each rail in use.
#include <cstring>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {
namespace {

using algorithms::Blocks;

// A further rail multiplies the messages, so it is used only once a rail's member would have to sort this much.
constexpr size_t bytes_for_each_rail = size_t{256} << 10;
// Bounds the scratch where large blocks are made to come this way.
constexpr size_t longest_share = size_t{2} << 20;

// A segment holds one stretch of every block. Each rail delivers to a run of the members of every part.
class Alltoall final : public Stages {
 public:
  Alltoall(Hierarchy &hierarchy, const Call &call)
      : Stages(hierarchy, call, segmentation_of(hierarchy.partition(), call)),
        partition_(hierarchy.partition()),
        rail_(rail_of(hierarchy.position())),
        ranks_(static_cast<size_t>(partition_.ranks())),
        members_(size_of(hierarchy.part())) {
    const size_t bytes = stretch(0).count * call.element_size;
    const size_t outgoing = members_ * receivers_on(rail_) * bytes;
    const size_t incoming = ranks_ * own_receivers(rail_).count * bytes;
    const size_t turns = segmentation_.segments() > 1 ? 1 : 0;
    const auto buffers = reserve({is_packed_already() ? 0 : ranks_ * bytes, std::max(outgoing, incoming), outgoing,
                                  turns * outgoing, incoming, turns * incoming});
    packed_ = buffers[0];
    by_member_ = buffers[1];
    outgoing_ = {buffers[2], buffers[3]};
    incoming_ = {buffers[4], buffers[5]};
  }

 private:
  static Segmentation segmentation_of(const Partition &partition, const Call &call) {
    const size_t of_part = call.count * call.element_size * static_cast<size_t>(partition.ranks()) *
                           static_cast<size_t>(partition.largest());
    const size_t rails =
        std::clamp(of_part / bytes_for_each_rail, size_t{1}, static_cast<size_t>(partition.smallest()));
    const size_t segments = std::min(of_part / rails / longest_share + 1, std::max(call.count, size_t{1}));
    return {static_cast<int>(segments), static_cast<int>(rails)};
  }

  // The rail of a local member, or else one that is not in use.
  int rail_of(int position) const {
    return first_rail(position) != first_rail(position + 1) ? first_rail(position) : segmentation_.rails();
  }
  // In elements of a block.
  Extent stretch(int segment) const { return Blocks::even({0, call_.count}, segmentation_.segments())[segment]; }
  size_t size_of(int part) const { return partition_.members(part).size(); }
  bool is_packed_already() const { return segmentation_.is_whole() && partition_.is_in_order(); }

  // The positions in a part to which a rail delivers.
  Extent receivers(int part, int rail) const {
    return rail < segmentation_.rails() ? Blocks::even({0, size_of(part)}, segmentation_.rails())[rail] : Extent{};
  }
  Extent own_receivers(int rail) const { return receivers(hierarchy_.part(), rail); }
  size_t receivers_on(int rail) const {
    size_t sum = 0;
    for (int part = 0; rail < segmentation_.rails() && part < partition_.parts(); ++part)
      sum += receivers(part, rail).count;
    return sum;
  }

  static void copy(std::byte *to, const std::byte *from, size_t bytes) {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }

  // By rail, then part, then receiver.
  const std::byte *pack(Extent elements) const {
    if (is_packed_already()) return send(0);
    const size_t bytes = elements.count * call_.element_size;
    std::byte *next = packed_;
    for (int rail = 0; rail < segmentation_.rails(); ++rail) {
      for (int part = 0; part < partition_.parts(); ++part) {
        const Extent run = receivers(part, rail);
        for (const int rank : partition_.members(part).subspan(run.first, run.count)) {
          copy(next, send(static_cast<size_t>(rank) * call_.count + elements.first), bytes);
          next += bytes;
        }
      }
    }
    return packed_;
  }

  progress::Task up(int segment) override {
    const size_t count = stretch(segment).count;
    const size_t own_receivers = receivers_on(rail_);
    const std::byte *const given = pack(stretch(segment));
    if (segmentation_.rails() == 1) {
      co_await elements_.run(hierarchy_.local(), COHORT_GATHER, given, by_member_, ranks_ * count, server_of(0));
    } else {
      co_await elements_.exchange(
          hierarchy_.local(), given, by_member_, [&](int rail) { return receivers_on(rail) * count; },
          [&](int /*member*/) { return own_receivers * count; });
    }
    if (is_on_rail()) sort_by_part(outgoing_[turn(segment)], own_receivers, count * call_.element_size);
  }

  // From sender, part, receiver to part, sender, receiver.
  void sort_by_part(std::byte *sorted, size_t all_receivers, size_t bytes) const {
    size_t earlier = 0;
    for (int part = 0; part < partition_.parts(); ++part) {
      const size_t run = receivers(part, rail_).count;
      for (size_t sender = 0; sender < members_; ++sender, sorted += run * bytes)
        copy(sorted, by_member_ + (sender * all_receivers + earlier) * bytes, run * bytes);
      earlier += run;
    }
  }

  progress::Task across(int segment, int /*rail*/, Team &team) override {
    const size_t count = stretch(segment).count;
    const auto sent_to = [&](int part) { return members_ * receivers(part, rail_).count * count; };
    const auto received_from = [&](int part) { return size_of(part) * own_receivers(rail_).count * count; };
    std::byte *const outgoing = outgoing_[turn(segment)];
    std::byte *const incoming = incoming_[turn(segment)];
    if (partition_.smallest() == partition_.largest())
      return elements_.run(team, COHORT_ALLTOALL, outgoing, incoming, sent_to(0));
    return elements_.exchange(team, outgoing, incoming, sent_to, received_from);
  }

  // From sender, receiver to receiver, sender.
  void sort_by_receiver(const std::byte *arrived, size_t bytes) const {
    const size_t run = own_receivers(rail_).count;
    for (size_t sender = 0; sender < ranks_; ++sender) {
      for (size_t receiver = 0; receiver < run; ++receiver, arrived += bytes)
        copy(by_member_ + (receiver * ranks_ + sender) * bytes, arrived, bytes);
    }
  }

  progress::Task down(int segment) override {
    const Extent elements = stretch(segment);
    const size_t bytes = elements.count * call_.element_size;
    const size_t total = ranks_ * elements.count;
    if (is_on_rail()) sort_by_receiver(incoming_[turn(segment)], bytes);
    std::byte *const taken = is_packed_already() ? recv(0) : packed_;
    if (segmentation_.rails() == 1) {
      co_await elements_.run(hierarchy_.local(), COHORT_SCATTER, by_member_, taken, total, server_of(0));
    } else {
      const auto count_of = [&](int rail, int member) {
        return own_receivers(rail).clip({static_cast<size_t>(member), 1}).count * total;
      };
      co_await elements_.exchange(
          hierarchy_.local(), by_member_, taken, [&](int member) { return count_of(rail_, member); },
          [&](int rail) { return count_of(rail, hierarchy_.position()); });
    }
    if (is_packed_already()) co_return;
    const std::byte *next = packed_;
    partition_.for_each_rank([&](int rank) {
      copy(recv(static_cast<size_t>(rank) * call_.count + elements.first), next, bytes);
      next += bytes;
    });
  }

  const Partition &partition_;
  const int rail_;  // this rank's, which may not be in use
  const size_t ranks_;
  const size_t members_;  // of this part
  // The steps up and down never run at once, so they share these two.
  std::byte *packed_ = nullptr;
  std::byte *by_member_ = nullptr;
  std::array<std::byte *, 2> outgoing_{};
  std::array<std::byte *, 2> incoming_{};
};

}  // namespace

progress::Task alltoall_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<Alltoall>(hierarchy, call);
}

}  // namespace cohort::collectives
