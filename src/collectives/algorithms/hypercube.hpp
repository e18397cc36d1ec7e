// Recursive halving and doubling for any number of ranks.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/algorithms/fold.hpp"

namespace cohort::algorithms {

// The largest hypercube that the ranks can fill. Where their number is no power of two, each of the first corners holds
// two neighbouring ranks, the mates, so corners stay in rank order. One mate, the host, acts for both; the other is its
// guest. A root is never a guest.
class Hypercube {
 public:
  explicit Hypercube(const Shape &shape, int root = 0)
      : rank_(shape.rank),
        root_(root),
        corners_(static_cast<int>(std::bit_floor(static_cast<unsigned>(shape.size)))),
        shared_(shape.size - corners_) {}

  int corners() const { return corners_; }
  int corner() const { return corner_of(rank_); }
  int corner_of(int rank) const { return rank < 2 * shared_ ? rank / 2 : rank - shared_; }
  int first_rank(int corner) const { return corner + std::min(corner, shared_); }
  int host(int corner) const { return corner == corner_of(root_) ? root_ : first_rank(corner); }
  int across(int distance) const { return host(corner() ^ distance); }

  bool is_guest() const { return host(corner()) != rank_; }
  bool has_mate() const { return rank_ < 2 * shared_; }
  int mate() const { return rank_ ^ 1; }

 private:
  int rank_, root_, corners_, shared_;
};

// Pairing the nearest corners first keeps rank order, and sends the largest messages the shortest way. Pairing the
// farthest first leaves each corner with the part of its own number.
enum class Pairing : uint8_t { nearest_first, farthest_first };

// The number of the part that a corner holds after recursive halving. The mapping is its own inverse, so it also gives
// the corner that holds a part.
inline int halved_part(const Hypercube &cube, Pairing pairing, int corner) {
  if (pairing == Pairing::farthest_first) return corner;
  int reversed = 0;
  for (int bit = 1; bit < cube.corners(); bit *= 2) reversed = 2 * reversed + ((corner & bit) != 0 ? 1 : 0);
  return reversed;
}

// A host's rounds of a reduce-scatter. The segment has one part for each corner, and parts(first, end) is a run of
// them.
template <class Parts>
void halve(Fold &fold, const Hypercube &cube, Pairing pairing, Parts parts) {
  if (cube.has_mate()) fold.receive(cube.mate(), parts(0, cube.corners()));
  int kept = 0;
  for (int width = cube.corners() / 2, near = 1; width > 0; width /= 2, near *= 2) {
    const int distance = pairing == Pairing::nearest_first ? near : width;
    if ((cube.corner() & distance) != 0) kept += width;
    const int given = kept ^ width;
    fold.send(cube.across(distance), parts(given, given + width));
    fold.receive(cube.across(distance), parts(kept, kept + width));
  }
}

}  // namespace cohort::algorithms
