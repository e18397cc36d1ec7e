// Cuts space into equal bins, and gives each bin to a rank of the directory.
#pragma once

#include "patterns/region.hpp"

namespace cohort::patterns {

// What bins are sized by, summed over all ranks' holdings.
struct Census {
  uint64_t regions = 0;
  std::array<uint64_t, most_axes> extent_bits{};  // the logarithms of their extents

  void add(const Region &region);
};

// A bin is about as large as a typical holding, so a wanted region meets about as many bins as it has owners, however
// its shape differs from theirs. "Typical" is the geometric mean, which a few huge holdings hardly move. Bins go to
// ranks by a hash, so empty space costs nothing, and a cluster is spread over all ranks.
class Bins {
 public:
  // `bounds` holds all holdings, of which there are some.
  Bins(const Region &bounds, const Census &census, int ranks);

  // Doubles each side.
  void widen();
  // The copies that all holdings may come to, before the bins count as too small for them.
  uint64_t budget() const;
  // At least as many as add_ranks gives.
  uint64_t copies(const Region &region) const;
  // Appends the ranks of the region's bins, each once.
  void add_ranks(const Region &region, pool::Vector<int> &ranks) const;

 private:
  using Index = std::array<uint64_t, most_axes>;

  Index bin_of(const Point &point) const;
  bool is_cut(size_t axis) const { return steps(bounds_.first[axis], bounds_.last[axis]) >> side_bits_[axis] != 0; }

  Region bounds_;
  uint64_t regions_;
  uint64_t ranks_;
  std::array<unsigned, most_axes> side_bits_{};
};

}  // namespace cohort::patterns
