// How a team's ranks fall into parts, as plain data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/rank_span.hpp"

namespace cohort::collectives {

// Parts are numbered in the order of their lowest ranks, and each lists its ranks in order. The *lineup* is all ranks,
// part after part.
//
// It keeps nothing for each rank if the parts are runs of ranks, 2 bytes if ranks were dealt to them in turn, and
// otherwise 6.
class Partition {
 public:
  // Ranks with equal keys form a part.
  explicit Partition(std::span<const uint64_t> keys);

  int ranks() const { return starts_.back(); }
  int parts() const { return static_cast<int>(starts_.size()) - 1; }
  int smallest() const { return smallest_; }
  int largest() const { return largest_; }
  // More than half of the parts have at least this many ranks.
  int median() const { return median_; }

  int part_of(int rank) const;
  int position_of(int rank) const { return static_cast<int>(members(part_of(rank)).index_of(rank)); }

  RankSpan members(int part) const {
    const size_t size = ranks_before(part + 1) - ranks_before(part);
    if (!lineup_.empty()) return std::span(lineup_).subspan(ranks_before(part), size);
    return RankSpan::spaced((is_in_order() ? starts_ : firsts_)[static_cast<size_t>(part)], step_, size);
  }
  // Where a part starts in the lineup.
  size_t ranks_before(int part) const { return static_cast<size_t>(starts_[static_cast<size_t>(part)]); }
  // Calls visit(rank) in the order of the lineup.
  template <class Visit>
  void for_each_rank(Visit visit) const {
    for (int part = 0; part < parts(); ++part) {
      for (const int rank : members(part)) visit(rank);
    }
  }

  // Whether the lineup is in rank order, so that every part is a run of ranks.
  bool is_in_order() const { return low_bits_of_part_.empty(); }

 private:
  void note_order(std::span<const int> part_by_rank);

  std::vector<int> starts_;  // of each part in the lineup, and then its end
  // Out of order. There is either a lineup, or each part's first rank and the step from one member to the next.
  std::vector<uint16_t> low_bits_of_part_;
  std::vector<int> lineup_;
  std::vector<int> firsts_;
  int step_ = 1;
  int smallest_ = 0;
  int largest_ = 0;
  int median_ = 0;
};

}  // namespace cohort::collectives
