// What the hierarchical collectives share that have a block for each rank on one side.
#pragma once

#include <cstring>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {

// A segment holds a stretch of every rank's block. In scratch, each rail has a share of it, and a share is in the order
// of Partition::lineup. So each team's blocks lie back to back, however the ranks are placed.
class BlockStages : public Stages {
 protected:
  BlockStages(Hierarchy &hierarchy, const Call &call, size_t unit, int most_rails)
      : Stages(hierarchy, call, segmentation_of(hierarchy.partition(), call, unit, most_rails)),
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

  void unpack(int segment, const std::byte *staged) const {
    for_each_piece(segment, [&](size_t at, Extent elements) {
      std::memcpy(recv(elements.first), staged + at * call_.element_size, elements.count * call_.element_size);
    });
  }

  const Partition &partition_;

 private:
  static Segmentation segmentation_of(const Partition &partition, const Call &call, size_t unit, int most_rails) {
    constexpr size_t least_piece = 256;  // of one block
    const size_t mean = shared_block_bytes(call, partition.ranks()) / call.element_size;
    return {partition, mean * unit * static_cast<size_t>(partition.ranks()), std::min(mean, mean * unit / least_piece),
            most_rails};
  }
  size_t count_of(int rank) const { return counts_ != nullptr ? counts_[rank] : call_.count; }

  const size_t *counts_;  // NULL unless this is a v form
  const size_t *offsets_;
};

}  // namespace cohort::collectives
