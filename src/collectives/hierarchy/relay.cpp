// Gatherv, scatterv and alltoallv in a hierarchy. Only a block's two ends know its size, so each member tells its
// leader what it sends and expects. Small blocks then travel with the leaders, and large ones straight to their ranks.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "collectives/algorithms/catalogue.hpp"
#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {
namespace {

constexpr size_t largest_small_block = size_t{2} << 10;
// Blocks count as small only as long as a leader could hold all that might pass it in this much.
constexpr size_t most_held_bytes = size_t{32} << 20;

// There is one for each end of a block that isn't empty. The sender's is followed by the data of a small block. That of
// a large one travels too, so that two ends that disagree on a block's size find out before they part ways.
struct Label {
  int32_t to = 0, from = 0;
  uint64_t bytes = 0;
  auto operator<=>(const Label &) const = default;
};

struct Parcel {
  Label label;
  const std::byte *data;
};

class Relay {
 public:
  Relay(Hierarchy &hierarchy, const Call &call)
      : hierarchy_(hierarchy),
        partition_(hierarchy.partition()),
        call_(call),
        bytes_(Parts::signals(call)),
        lease_(hierarchy),
        rank_(hierarchy.rank()),
        largest_small_(std::min(largest_small_block,
                                most_held_bytes / static_cast<size_t>(partition_.ranks()) /
                                    static_cast<size_t>(call.traits().is_rooted() ? 1 : partition_.largest()))) {}

  progress::Task run() {
    lease_.begin();
    Team &local = hierarchy_.local();
    const int leader = hierarchy_.leader();
    write_manifest();
    co_await bytes_.run(local, COHORT_GATHER, own_size_, sizes_, sizeof(uint64_t), leader);
    const auto size_of = [&](int position) { return static_cast<size_t>(sizes_[position]); };
    std::byte *const manifests =
        hierarchy_.leads() ? hierarchy_.scratch(1).reserve(std::reduce(sizes_, sizes_ + local.size())) : nullptr;
    co_await bytes_.run_private_blocks(local, COHORT_GATHERV, manifest_, manifests, *own_size_, size_of, leader);
    if (hierarchy_.leads()) co_await cross(manifests);
    if (call_.collective != COHORT_GATHERV || hierarchy_.part() == root_part()) {
      co_await bytes_.run_private_blocks(local, COHORT_SCATTERV, deliveries_, delivered_, delivered_bytes_, size_of,
                                         leader);
      unpack();
    }
    lease_.end();
    co_await move_large_blocks();
  }

 private:
  int root_part() const { return call_.traits().is_rooted() ? partition_.part_of(call_.root) : 0; }
  bool is_small(size_t bytes) const { return bytes <= largest_small_; }
  size_t data_bytes(size_t block_bytes) const { return is_small(block_bytes) ? block_bytes : 0; }
  size_t parcel_bytes(size_t block_bytes) const { return sizeof(Label) + data_bytes(block_bytes); }

  // Call visit(peer, bytes) for the blocks between this rank and others that aren't empty, in rank order.
  template <class Visit>
  void for_each_block(const size_t *counts, const size_t *offsets, bool has_one, Visit visit) const {
    if (has_one && rank_ != call_.root && call_.count != 0)
      visit(call_.root, Extent{0, call_.count}.times(call_.element_size));
    for (int peer = 0; counts != nullptr && peer < partition_.ranks(); ++peer) {
      if (peer != rank_ && counts[peer] != 0)
        visit(peer, Extent{offsets[peer], counts[peer]}.times(call_.element_size));
    }
  }
  template <class Visit>
  void for_each_sent(Visit visit) const {
    for_each_block(call_.send_counts, call_.send_offsets, call_.collective == COHORT_GATHERV, visit);
  }
  template <class Visit>
  void for_each_expected(Visit visit) const {
    for_each_block(call_.recv_counts, call_.recv_offsets, call_.collective == COHORT_SCATTERV, visit);
  }

  static std::byte *write(std::byte *to, const Label &label, const std::byte *data, size_t bytes) {
    std::memcpy(to, &label, sizeof label);
    if (bytes != 0) std::memcpy(to + sizeof label, data, bytes);
    return to + sizeof label + bytes;
  }
  static Parcel read(const std::byte *from) {
    Parcel parcel{{}, from + sizeof(Label)};
    std::memcpy(&parcel.label, from, sizeof(Label));
    return parcel;
  }

  void write_manifest() {
    size_t total = 0;
    for_each_sent([&](int, Extent block) { total += parcel_bytes(block.count); });
    for_each_expected([&](int, Extent block) {
      total += sizeof(Label);
      delivered_bytes_ += data_bytes(block.count);
    });
    const size_t sizes = (1 + static_cast<size_t>(hierarchy_.local().size())) * sizeof(uint64_t);
    std::byte *const memory = hierarchy_.scratch(0).reserve(sizes + total + delivered_bytes_);
    own_size_ = reinterpret_cast<uint64_t *>(memory);
    *own_size_ = total;
    sizes_ = own_size_ + 1;
    std::byte *next = manifest_ = memory + sizes;
    for_each_sent([&](int to, Extent block) {
      next = write(next, {to, rank_, block.count}, static_cast<const std::byte *>(call_.send) + block.first,
                   data_bytes(block.count));
    });
    for_each_expected([&](int from, Extent block) { next = write(next, {rank_, from, block.count}, nullptr, 0); });
    delivered_ = next;
  }

  void unpack() const {
    const std::byte *next = delivered_;
    for_each_expected([&](int, Extent block) {
      const size_t bytes = data_bytes(block.count);
      std::memcpy(static_cast<std::byte *>(call_.recv) + block.first, next, bytes);
      next += bytes;
    });
  }

  // ---- A leader's steps ----

  size_t part_of(int rank) const { return static_cast<size_t>(partition_.part_of(rank)); }

  // Fills `parcels_` with what the members send, and `expected_` with what they expect, in the order of labels.
  void read_manifests(const std::byte *next) {
    const uint64_t *size = sizes_;
    for (const int member : partition_.members(hierarchy_.part())) {
      for (const std::byte *const end = next + *size++; next != end;) {
        const Parcel parcel = read(next);
        const bool is_sent = parcel.label.from == member;
        is_sent ? parcels_.push_back(parcel) : expected_.push_back(parcel.label);
        next += is_sent ? parcel_bytes(parcel.label.bytes) : sizeof(Label);
      }
    }
  }

  std::byte *sort_by_part(const BlockArrays &sent) {
    BlockArrays next(sent.size());
    std::exclusive_scan(sent.begin(), sent.end(), next.begin(), size_t{0});
    std::byte *const sorted = hierarchy_.scratch(2).reserve(next.back() + sent.back());
    for (const auto &[label, data] : parcels_) {
      size_t &offset = next[part_of(label.to)];
      write(sorted + offset, label, data, data_bytes(label.bytes));
      offset += parcel_bytes(label.bytes);
    }
    return sorted;
  }

  progress::Task cross(const std::byte *manifests) {
    read_manifests(manifests);
    BlockArrays sent(static_cast<size_t>(partition_.parts()));
    BlockArrays received(sent.size());
    for (const Parcel &parcel : parcels_) sent[part_of(parcel.label.to)] += parcel_bytes(parcel.label.bytes);
    for (const Label &label : expected_) received[part_of(label.from)] += parcel_bytes(label.bytes);
    // These are merely copied, so nothing would compare them.
    received[part_of(rank_)] = sent[part_of(rank_)];

    const std::byte *const outgoing = sort_by_part(sent);
    const size_t total = std::reduce(received.begin(), received.end());
    std::byte *const incoming = hierarchy_.scratch(1).reserve(total);
    const auto sent_to = [&](int part) { return sent[static_cast<size_t>(part)]; };
    const auto received_from = [&](int part) { return received[static_cast<size_t>(part)]; };
    Team &rail = hierarchy_.leaders();
    const int root = root_part();
    if (call_.collective == COHORT_GATHERV) {
      co_await bytes_.run_private_blocks(rail, COHORT_GATHERV, outgoing, incoming, sent_to(root), received_from, root);
    } else if (call_.collective == COHORT_SCATTERV) {
      co_await bytes_.run_private_blocks(rail, COHORT_SCATTERV, outgoing, incoming, total, sent_to, root);
    } else {
      co_await bytes_.exchange(rail, outgoing, incoming, sent_to, received_from);
    }
    read_arrivals({incoming, total});
    require_what_was_expected();
    sort_by_member();
  }

  void read_arrivals(std::span<const std::byte> rest) {
    parcels_.clear();
    while (!rest.empty()) {
      const Parcel parcel = rest.size() >= sizeof(Label) ? read(rest.data()) : Parcel{{COHORT_NO_RANK}, nullptr};
      const auto is_rank = [&](int rank) { return rank >= 0 && rank < partition_.ranks(); };
      if (!is_rank(parcel.label.to) || !is_rank(parcel.label.from) || parcel_bytes(parcel.label.bytes) > rest.size())
        fail(COHORT_ERR_MISMATCH, call_text(), "the ranks of another node made another call");
      parcels_.push_back(parcel);
      rest = rest.subspan(parcel_bytes(parcel.label.bytes));
    }
    std::ranges::sort(parcels_, {}, &Parcel::label);
  }

  std::string call_text() const {
    return concat("call ", call_.signature.sequence, ", ", progress::describe(call_.signature), ": ");
  }

  void require_what_was_expected() const {
    const auto [parcel, wanted] = std::ranges::mismatch(parcels_, expected_, {}, &Parcel::label);
    const bool has_parcel = parcel != parcels_.end();
    const bool has_wanted = wanted != expected_.end();
    if (!has_parcel && !has_wanted) return;
    const Label &first = !has_parcel ? *wanted : !has_wanted ? parcel->label : std::min(parcel->label, *wanted);
    const auto elements = [&](const Label &label) {
      return label.to == first.to && label.from == first.from ? label.bytes / call_.element_size : 0;
    };
    const Team &whole = hierarchy_.whole();
    fail(COHORT_ERR_MISMATCH, call_text(), "rank ", whole.group_rank(first.from), " sends ",
         has_parcel ? elements(parcel->label) : 0, " elements to rank ", whole.group_rank(first.to), ", which expects ",
         has_wanted ? elements(*wanted) : 0);
  }

  // Leaves each member's total in `sizes_`.
  void sort_by_member() {
    const std::span sizes(sizes_, static_cast<size_t>(hierarchy_.local().size()));
    std::ranges::fill(sizes, 0);
    for (const Label &label : expected_) sizes_[partition_.position_of(label.to)] += data_bytes(label.bytes);
    std::byte *next = deliveries_ = hierarchy_.scratch(2).reserve(std::reduce(sizes.begin(), sizes.end()));
    for (const auto &[label, data] : parcels_) next = std::copy_n(data, data_bytes(label.bytes), next);
  }

  // ---- The rest, with this rank's own block ----

  progress::Task move_large_blocks() {
    const auto left_of = [&](size_t count) { return is_small(count * call_.element_size) ? 0 : count; };
    const auto keep_left = [&](const size_t *&counts) {
      BlockArrays left(counts, counts == nullptr ? nullptr : counts + partition_.ranks());
      for (size_t peer = 0; peer < left.size(); ++peer) {
        if (static_cast<int>(peer) != rank_) left[peer] = left_of(left[peer]);
      }
      if (counts != nullptr) counts = left.data();
      return left;
    };
    Call rest = call_;
    const BlockArrays sent = keep_left(rest.send_counts);
    const BlockArrays received = keep_left(rest.recv_counts);
    if (rank_ != call_.root) rest.count = left_of(rest.count);
    const char *const name = call_.traits().is_rooted() ? "direct" : "pairwise";
    co_await hierarchy_.whole().run_schedule(rest, *algorithms::look_up(call_.collective, name));
  }

  Hierarchy &hierarchy_;
  const Partition &partition_;
  const Call &call_;
  const Parts bytes_;
  ScratchLease lease_;
  const int rank_;
  const size_t largest_small_;

  // In the hierarchy's scratch. A manifest is what a member tells its leader.
  uint64_t *own_size_ = nullptr;
  uint64_t *sizes_ = nullptr;  // of each member's manifest, and later of its delivery
  std::byte *manifest_ = nullptr;
  std::byte *deliveries_ = nullptr;
  std::byte *delivered_ = nullptr;
  size_t delivered_bytes_ = 0;

  pool::Vector<Parcel> parcels_;
  pool::Vector<Label> expected_;
};

}  // namespace

progress::Task relay_blocks(Hierarchy &hierarchy, const Call &call) { return run_stages<Relay>(hierarchy, call); }

}  // namespace cohort::collectives
