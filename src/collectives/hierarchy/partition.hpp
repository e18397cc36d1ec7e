// How a team's ranks fall into parts, as plain data.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace cohort::collectives {

// Parts are numbered in the order of their lowest ranks, and each lists its ranks in order.
class Partition {
 public:
  // Ranks with equal keys form a part.
  explicit Partition(std::span<const uint64_t> keys);

  int ranks() const { return static_cast<int>(lineup_.size()); }
  int parts() const { return static_cast<int>(starts_.size()) - 1; }
  int smallest() const { return smallest_; }
  int largest() const { return largest_; }
  // More than half of the parts have at least this many ranks.
  int median() const { return median_; }

  int part_of(int rank) const { return positions_[static_cast<size_t>(rank)].part; }
  int position_of(int rank) const { return positions_[static_cast<size_t>(rank)].position; }

  // All ranks, part after part.
  std::span<const int> lineup() const { return lineup_; }
  // The ranks of all parts before `part`, and the ranks of `part` itself.
  std::span<const int> before(int part) const { return lineup().first(starts_[static_cast<size_t>(part)]); }
  std::span<const int> members(int part) const { return before(part + 1).subspan(before(part).size()); }

  // Whether the lineup is in rank order, so that every part is a run of ranks.
  bool is_in_order() const { return is_in_order_; }

 private:
  struct Position {
    int part, position;
  };

  std::vector<Position> positions_;
  std::vector<int> lineup_;
  std::vector<size_t> starts_;  // of each part in the lineup, and then its end
  int smallest_ = 0;
  int largest_ = 0;
  int median_ = 0;
  bool is_in_order_ = false;
};

}  // namespace cohort::collectives
