// The geometry of boxes in a global grid.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "cohort.h"
#include "support/pool.hpp"

namespace cohort::patterns {

inline constexpr size_t most_axes = COHORT_BOX_AXES;

// The axes that a grid doesn't have are zero.
using Point = std::array<int64_t, most_axes>;

// The steps from one coordinate up to another, which may not fit into a signed number.
constexpr uint64_t steps(int64_t from, int64_t to) { return static_cast<uint64_t>(to) - static_cast<uint64_t>(from); }

// A box of items, with both its corners. So it can hold the greatest id.
struct Region {
  Point first, last;

  // Holds nothing, and is neutral in join().
  static Region none();

  bool is_empty() const { return !overlaps(*this); }
  bool overlaps(const Region &other) const {
    for (size_t axis = 0; axis < most_axes; ++axis) {
      if (first[axis] > other.last[axis] || other.first[axis] > last[axis]) return false;
    }
    return true;
  }
  uint64_t extent(size_t axis) const { return steps(first[axis], last[axis]) + 1; }
  uint64_t volume() const;

  Region intersection(const Region &other) const;
  void join(const Region &other);
  bool operator==(const Region &) const = default;
};

// Appends disjoint regions that make up all of `whole` but `hole`, which overlaps it.
void subtract(Region whole, const Region &hole, pool::Vector<Region> &rest);

// An item of `whole` that none of `parts` has. Those are disjoint, lie within it, and don't fill it.
Point find_gap(Region whole, std::span<const Region> parts);

// "item 7" or "item (3, 4)".
std::string item_name(size_t axes, const Point &item);

}  // namespace cohort::patterns
