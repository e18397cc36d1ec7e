// What the hierarchical collectives share that have a block for each rank on one side.
#pragma once

#include <cstring>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {

// A segment holds a stretch of every rank's block. In scratch, each rail has a share of it, and a share is in the order
// of the partition's lineup. So each team's blocks lie back to back, however the ranks are placed.
class BlockStages : public Stages {
 protected:
  BlockStages(Hierarchy &hierarchy, const Call &call, size_t unit, int most_rails)
      : Stages(hierarchy, call, segmentation_of(hierarchy, call, unit, most_rails)),
        partition_(hierarchy.partition()),
        counts_(call.traits().send.per_rank ? call.send_counts : call.recv_counts),
        offsets_(call.traits().send.per_rank ? call.send_offsets : call.recv_offsets) {}
  ~BlockStages() = default;

  // Whether the program's buffer is already laid out as the staged segment.
  bool is_staged_already() const { return counts_ == nullptr && segmentation_.is_whole() && partition_.is_in_order(); }

  // In elements of that rank's block.
  Extent piece(int rank, int segment, int rail) const { return segmentation_.piece(count_of(rank), segment, rail); }
  size_t own_first(int segment, int rail = 0) const { return piece(hierarchy_.rank(), segment, rail).first; }
  bool serves(int rail) const { return rail >= first_own_rail() && rail < end_of_own_rails(); }

  // The elements that a run of parts has on a rail.
  size_t total(int first_part, int end_part, int segment, int rail) const {
    if (counts_ == nullptr)
      return (partition_.ranks_before(end_part) - partition_.ranks_before(first_part)) * piece(0, segment, rail).count;
    size_t sum = 0;
    for (int part = first_part; part < end_part; ++part) {
      for (const int rank : partition_.members(part)) sum += piece(rank, segment, rail).count;
    }
    return sum;
  }
  // The elements in the shares of a run of rails.
  size_t shares(int segment, int first_rail, int end_rail) const {
    size_t sum = 0;
    for (int rail = first_rail; rail < end_rail; ++rail) sum += total(0, partition_.parts(), segment, rail);
    return sum;
  }
  // Where this part starts in a rail's share.
  size_t part_start(int segment, int rail) const { return total(0, hierarchy_.part(), segment, rail); }
  size_t longest_segment() const { return shares(0, 0, segmentation_.rails()); }

  // Functions that give the element counts of the v forms: of the shares that each local member serves, of each part
  // and each local member on a rail, and of this rank on each rail.
  auto served_counts(int segment) const {
    return [this, segment](int position) { return shares(segment, first_rail(position), first_rail(position + 1)); };
  }
  auto part_counts(int segment, int rail) const {
    return [this, segment, rail](int part) { return total(part, part + 1, segment, rail); };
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
      partition_.for_each_rank([&](int rank) {
        const Extent part = piece(rank, segment, rail);
        const size_t block = offsets_ != nullptr ? offsets_[rank] : static_cast<size_t>(rank) * call_.count;
        if (part.count != 0) visit(staged, Extent{block + part.first, part.count});
        staged += part.count;
      });
    }
  }

  void unpack(int segment, const std::byte *staged) const {
    for_each_piece(segment, [&](size_t at, Extent elements) {
      std::memcpy(recv(elements.first), staged + at * call_.element_size, elements.count * call_.element_size);
    });
  }

  const Partition &partition_;

 private:
  static Segmentation segmentation_of(const Hierarchy &hierarchy, const Call &call, size_t unit, int most_rails) {
    const Partition &partition = hierarchy.partition();
    constexpr size_t least_piece = 256;  // of one block
    const size_t mean = shared_block_bytes(call, partition.ranks()) / call.element_size;
    return {hierarchy, mean * unit * static_cast<size_t>(partition.ranks()), std::min(mean, mean * unit / least_piece),
            most_rails};
  }
  size_t count_of(int rank) const { return counts_ != nullptr ? counts_[rank] : call_.count; }

  const size_t *counts_;  // NULL unless this is a v form
  const size_t *offsets_;
};

}  // namespace cohort::collectives
