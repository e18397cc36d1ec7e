// The hierarchical collectives with a block for each rank: allgather, reduce_scatter and their v forms.
#include <cstring>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {
namespace {

// A segment holds a stretch of every rank's block. In scratch, each rail has a share of it, and a share is in the order
// of Partition::lineup. So each team's blocks lie back to back, however the ranks are placed.
class BlockStages : public Stages {
 protected:
  BlockStages(Hierarchy &hierarchy, const Call &call, size_t unit)
      : Stages(hierarchy, call, segmentation_of(hierarchy.partition(), call, unit)),
        partition_(hierarchy.partition()),
        counts_(call.traits().send.per_rank ? call.send_counts : call.recv_counts),
        offsets_(call.traits().send.per_rank ? call.send_offsets : call.recv_offsets) {}
  ~BlockStages() = default;

  // Whether the program's buffer is already laid out as the staged segment.
  bool is_staged_already() const { return counts_ == nullptr && segmentation_.is_whole() && partition_.is_in_order(); }

  // In elements of that rank's block.
  Extent piece(int rank, int segment, int rail) const { return segmentation_.piece(count_of(rank), segment, rail); }
  size_t own_first(int segment) const { return piece(hierarchy_.rank(), segment, 0).first; }

  // The elements that these ranks have on a rail.
  size_t total(std::span<const int> ranks, int segment, int rail) const {
    if (counts_ == nullptr) return ranks.size() * piece(0, segment, rail).count;
    size_t sum = 0;
    for (const int rank : ranks) sum += piece(rank, segment, rail).count;
    return sum;
  }
  // Where a rail's share starts in the staged segment, and where this part starts in its own rail's share.
  size_t share_start(int segment, int rail) const {
    size_t sum = 0;
    for (int earlier = 0; earlier < std::min(rail, segmentation_.rails()); ++earlier)
      sum += share_counts(segment)(earlier);
    return sum;
  }
  size_t part_start(int segment) const {
    return total(partition_.before(hierarchy_.part()), segment, hierarchy_.position());
  }
  size_t longest_segment() const { return share_start(0, segmentation_.rails()); }

  struct ShareCounts {
    const BlockStages &stages;
    int segment;
    size_t operator()(int rail) const {
      return rail < stages.segmentation_.rails() ? stages.total(stages.partition_.lineup(), segment, rail) : 0;
    }
  };
  // Functions that give the element counts of the v forms: of each rail's share, of each part and each local member on
  // this rank's rail, and of this rank on each rail.
  ShareCounts share_counts(int segment) const { return {*this, segment}; }
  auto part_counts(int segment) const {
    return [this, segment](int part) { return total(partition_.members(part), segment, hierarchy_.position()); };
  }
  auto member_counts(int segment, int rail) const {
    return [this, segment, rail](int position) {
      return piece(partition_.members(hierarchy_.part())[static_cast<size_t>(position)], segment, rail).count;
    };
  }
  auto own_counts(int segment) const {
    return [this, segment](int rail) { return piece(hierarchy_.rank(), segment, rail).count; };
  }

  // Calls visit(staged, elements) for each piece: where it is staged, and where it lies in the program's buffer.
  template <class Visit>
  void for_each_piece(int segment, Visit visit) const {
    size_t staged = 0;
    for (int rail = 0; rail < segmentation_.rails(); ++rail) {
      for (const int rank : partition_.lineup()) {
        const Extent part = piece(rank, segment, rail);
        const size_t block = offsets_ != nullptr ? offsets_[rank] : static_cast<size_t>(rank) * call_.count;
        if (part.count != 0) visit(staged, Extent{block + part.first, part.count});
        staged += part.count;
      }
    }
  }

  const Partition &partition_;

 private:
  static Segmentation segmentation_of(const Partition &partition, const Call &call, size_t unit) {
    constexpr size_t least_piece = 256;  // of one block
    const size_t mean = shared_block_bytes(call, partition.ranks()) / call.element_size;
    return {partition, mean * unit * static_cast<size_t>(partition.ranks()), std::min(mean, mean * unit / least_piece),
            partition.smallest()};
  }
  size_t count_of(int rank) const { return counts_ != nullptr ? counts_[rank] : call_.count; }

  const size_t *counts_;  // NULL unless this is a v form
  const size_t *offsets_;
};

class Allgather final : public BlockStages {
 public:
  Allgather(Hierarchy &hierarchy, const Call &call) : BlockStages(hierarchy, call, call.element_size) {
    const size_t bytes = longest_segment() * call.element_size;
    staged_ =
        is_staged_already() ? std::array{recv(0), recv(0)} : reserve({bytes, segmentation_.segments() > 1 ? bytes : 0});
  }

 private:
  std::byte *own_share(int segment) const {
    return staged_[turn(segment)] + share_start(segment, hierarchy_.position()) * call_.element_size;
  }
  std::byte *own_part(int segment) const { return own_share(segment) + part_start(segment) * call_.element_size; }

  progress::Task up(int segment) override {
    const std::byte *const given = send(own_first(segment));
    if (segmentation_.rails() == 1) {
      return elements_.run_blocks(hierarchy_.local(), COHORT_GATHERV, given, own_part(segment),
                                  member_counts(segment, 0));
    }
    return elements_.exchange(hierarchy_.local(), given, own_part(segment), own_counts(segment),
                              member_counts(segment, hierarchy_.position()));
  }

  progress::Task across(int segment) override {
    return elements_.run_blocks(hierarchy_.rail(), COHORT_ALLGATHERV, own_part(segment), own_share(segment),
                                part_counts(segment));
  }

  progress::Task down(int segment) override {
    std::byte *const staged = staged_[turn(segment)];
    co_await spread_from_rails(own_share(segment), staged, share_counts(segment));
    if (is_staged_already()) co_return;
    for_each_piece(segment, [&](size_t at, Extent elements) {
      std::memcpy(recv(elements.first), staged + at * call_.element_size, elements.count * call_.element_size);
    });
  }

  std::array<std::byte *, 2> staged_{};
};

// The mirror image of allgather. Partials go up and across, and elements come down.
class ReduceScatter final : public BlockStages {
 public:
  ReduceScatter(Hierarchy &hierarchy, const Call &call)
      : BlockStages(hierarchy, call, call.reduction.partial_size()), partials_(Parts::partials(call)) {
    const size_t share = share_counts(0)(hierarchy.position()) * partials_.element_size();
    const auto buffers = reserve(
        {share, segmentation_.segments() > 1 ? share : 0, packs() ? longest_segment() * partials_.element_size() : 0,
         call.reduction.is_direct() ? 0 : part_counts(0)(hierarchy.part()) * call.element_size});
    shares_ = {buffers[0], buffers[1]};
    staged_ = buffers[2];
    narrowed_ = buffers[3];
  }

 private:
  bool packs() const { return !is_staged_already() || !call_.reduction.is_direct(); }
  std::byte *own_part(int segment) const {
    return shares_[turn(segment)] + part_start(segment) * partials_.element_size();
  }

  progress::Task up(int segment) override {
    if (packs()) {
      for_each_piece(segment, [&](size_t at, Extent elements) {
        call_.reduction.widen(staged_ + at * partials_.element_size(), send(elements.first), elements.count);
      });
    }
    return reduce_to_rails(partials_, packs() ? staged_ : send(0), shares_[turn(segment)], share_counts(segment));
  }

  progress::Task across(int segment) override {
    return partials_.run_blocks(hierarchy_.rail(), COHORT_REDUCE_SCATTERV, shares_[turn(segment)], own_part(segment),
                                part_counts(segment));
  }

  progress::Task down(int segment) override {
    const std::byte *finished = own_part(segment);
    if (!call_.reduction.is_direct()) {
      call_.reduction.narrow(narrowed_, finished, part_counts(segment)(hierarchy_.part()), partition_.ranks());
      finished = narrowed_;
    }
    std::byte *const results = recv(own_first(segment));
    if (segmentation_.rails() == 1) {
      return elements_.run_blocks(hierarchy_.local(), COHORT_SCATTERV, finished, results, member_counts(segment, 0));
    }
    return elements_.exchange(hierarchy_.local(), finished, results, member_counts(segment, hierarchy_.position()),
                              own_counts(segment));
  }

  const Parts partials_;
  std::array<std::byte *, 2> shares_{};  // the share of this rank's rail, for two segments in turn
  std::byte *staged_ = nullptr;
  std::byte *narrowed_ = nullptr;
};

}  // namespace

progress::Task allgather_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<Allgather>(hierarchy, call);
}
progress::Task reduce_scatter_in_stages(Hierarchy &hierarchy, const Call &call) {
  return run_stages<ReduceScatter>(hierarchy, call);
}

}  // namespace cohort::collectives
