// What the hierarchical collectives share: how a call is cut, and the pipeline through which its segments go.
#pragma once

#include <algorithm>
#include <array>

#include "collectives/algorithms/layout.hpp"
#include "collectives/hierarchy/hierarchy.hpp"
#include "collectives/hierarchy/parts.hpp"
#include "support/cache_line.hpp"
#include "support/rounding.hpp"

namespace cohort::collectives {

using algorithms::Extent;

// A call is cut into segments, which are pipelined, and a segment into one piece for each rail in use. All ranks cut
// alike. What is cut is the call's vector, or else each rank's block.
class Segmentation {
 public:
  // A further rail pays only if its piece has this many bytes, so a call of less than twice that stays whole. Between
  // nodes each piece costs an envelope and a rendezvous.
  static constexpr size_t least_piece = size_t{32} << 10;
  static constexpr size_t least_piece_between_nodes = size_t{128} << 10;
  static constexpr size_t least_cut = 2 * least_piece;

  // Cuts `bytes` into at most `most_pieces`, on at most `most_rails`.
  Segmentation(const Hierarchy &hierarchy, size_t bytes, size_t most_pieces, int most_rails);
  Segmentation(int segments, int rails) : segments_(segments), rails_(rails) {}

  int segments() const { return segments_; }
  int rails() const { return rails_; }
  bool is_whole() const { return segments_ == 1 && rails_ == 1; }

  // Where a segment or a piece lies among `count` elements. None is longer than the first. A rail that is not in use
  // has an empty piece.
  Extent segment(size_t count, int segment) const { return pieces(count, segment, 0, rails_); }
  Extent piece(size_t count, int segment, int rail) const { return pieces(count, segment, rail, rail + 1); }
  Extent pieces(size_t count, int segment, int first_rail, int end_rail) const {
    if (first_rail >= std::min(end_rail, rails_)) return {};
    if (is_whole()) return {0, count};
    return algorithms::Blocks::even({0, count}, segments_ * rails_)
        .run(segment * rails_ + first_rail, segment * rails_ + std::min(end_rail, rails_));
  }

 private:
  int segments_;
  int rails_;
};

// A call's use of the hierarchy's scratch. If the call is abandoned between begin() and end(), a transfer may still
// touch that memory.
class ScratchLease {
 public:
  explicit ScratchLease(Hierarchy &hierarchy) : hierarchy_(hierarchy) {}
  ScratchLease(const ScratchLease &) = delete;
  ~ScratchLease();

  void begin() { is_under_way_ = true; }
  void end() { is_under_way_ = false; }

 private:
  Hierarchy &hierarchy_;
  bool is_under_way_ = false;
};

// One call. Each segment goes up through the local team, across this rank's rail, and down through the local team.
// While segment k is across, k - 1 goes down and then k + 1 goes up, so two buffers in turn serve all.
class Stages {
 public:
  Stages(const Stages &) = delete;

  progress::Task run();

 protected:
  // If there is one rail, the leaders serve it, unless `needs_first_members`.
  Stages(Hierarchy &hierarchy, const Call &call, Segmentation segmentation, bool needs_first_members = false)
      : hierarchy_(hierarchy),
        call_(call),
        segmentation_(segmentation),
        elements_(Parts::elements(call)),
        takes_leaders_(segmentation.rails() == 1 && !needs_first_members),
        lease_(hierarchy) {}
  ~Stages() = default;

  virtual progress::Task up(int segment) = 0;
  // Called for each rail that this rank serves.
  virtual progress::Task across(int segment, int rail, Team &team) = 0;
  virtual progress::Task down(int segment) = 0;

  // Buffers of these sizes in the hierarchy's scratch. A second call would hand out the same memory.
  template <size_t count>
  std::array<std::byte *, count> reserve(const size_t (&bytes)[count]) {
    const auto padded = [](size_t size) { return round_up(size, line_bytes); };
    size_t total = 0;
    for (const size_t size : bytes) total += padded(size);
    std::array<std::byte *, count> buffers{hierarchy_.scratch(0).reserve(total)};
    for (size_t i = 1; i < count; ++i) buffers[i] = buffers[i - 1] + padded(bytes[i - 1]);
    return buffers;
  }
  static size_t turn(int segment) { return static_cast<size_t>(segment) % 2; }

  int root_part() const { return hierarchy_.partition().part_of(call_.root); }
  int root_position() const { return hierarchy_.partition().position_of(call_.root); }
  bool is_with_root() const { return hierarchy_.part() == root_part(); }

  // The member of the local team at a position serves the rails from first_rail(position) to first_rail(position + 1).
  int first_rail(int position) const {
    if (takes_leaders_) return position > hierarchy_.leader() ? 1 : 0;
    return std::min(is_wide() ? hierarchy_.first_wide_rail(position) : position, segmentation_.rails());
  }
  int first_own_rail() const { return first_rail(hierarchy_.position()); }
  int end_of_own_rails() const { return first_rail(hierarchy_.position() + 1); }
  bool is_on_rail() const { return first_own_rail() != end_of_own_rails(); }
  int server_of(int rail) const;
  // Whether there are several rails, and here member i serves just rail i.
  bool has_a_member_for_each_rail() const {
    return segmentation_.rails() > 1 && (!is_wide() || hierarchy_.local().size() >= hierarchy_.wide_rails());
  }

  const std::byte *send(size_t element) const {
    return static_cast<const std::byte *>(call_.send) + element * call_.element_size;
  }
  std::byte *recv(size_t element) const {
    return call_.recv == nullptr ? nullptr : static_cast<std::byte *>(call_.recv) + element * call_.element_size;
  }

  // The steps up and down within the local team. The member at each position owns count_of(position) elements of `all`.
  template <class CountOf>
  progress::Task reduce_to_rails(const Parts &partials, const void *all, void *own, CountOf count_of) {
    if (segmentation_.rails() == 1)
      return partials.run(hierarchy_.local(), COHORT_REDUCE, all, own, count_of(server_of(0)), server_of(0));
    return partials.run_blocks(hierarchy_.local(), COHORT_REDUCE_SCATTERV, all, own, count_of);
  }
  template <class CountOf>
  progress::Task spread_from_rails(const void *own, void *all, CountOf count_of) {
    if (segmentation_.rails() == 1)
      return elements_.run(hierarchy_.local(), COHORT_BROADCAST, own, all, count_of(server_of(0)), server_of(0));
    return elements_.run_blocks(hierarchy_.local(), COHORT_ALLGATHERV, own, all, count_of);
  }

  Hierarchy &hierarchy_;
  const Call &call_;
  const Segmentation segmentation_;
  const Parts elements_;

 private:
  bool is_wide() const { return segmentation_.rails() > hierarchy_.partition().smallest(); }
  progress::Task across_own_rails(int segment);
  progress::Task across_wide_rails(int segment);
  progress::Task beside(int segment);

  const bool takes_leaders_;
  ScratchLease lease_;
};

// The task's frame keeps the stages.
template <class Kind>
progress::Task run_stages(Hierarchy &hierarchy, const Call &call) {
  Kind stages(hierarchy, call);
  co_await stages.run();
}

progress::Task broadcast_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task reduce_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task scan_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task gather_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task scatter_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task alltoall_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task relay_blocks(Hierarchy &hierarchy, const Call &call);
progress::Task allgather_in_stages(Hierarchy &hierarchy, const Call &call);
progress::Task reduce_scatter_in_stages(Hierarchy &hierarchy, const Call &call);

}  // namespace cohort::collectives
