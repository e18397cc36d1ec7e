#include "patterns/tilings.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace cohort::patterns {
namespace {

std::vector<int> divisors_of(int number) {
  std::vector<int> divisors;
  for (int divisor = 1; divisor <= number / divisor; ++divisor) {
    if (number % divisor != 0) continue;
    divisors.push_back(divisor);
    if (divisor != number / divisor) divisors.push_back(number / divisor);
  }
  return divisors;
}

Tiling with_axis(Tiling tiling, const BlockGrid &request, size_t axis, int tiles, int tile) {
  double section = 1;
  for (size_t other = 0; other < COHORT_BOX_AXES; ++other)
    section *= other == axis ? 1 : static_cast<double>(std::max<size_t>(request.shape[other], 1));
  tiling.parts[axis] = tiles * tile;
  tiling.tile[axis] = tile;
  const auto pieces =
      static_cast<int>(std::clamp<size_t>(request.shape[axis], 1, static_cast<size_t>(tiling.parts[axis])));
  const int cuts_between_tiles = (pieces - 1) / tile;
  tiling.cost.less_blocks *= pieces;
  tiling.cost.between_nodes += section * cuts_between_tiles;
  tiling.cost.between_ranks += section * (pieces - 1);
  return tiling;
}

void keep_if_among_best(std::vector<Tiling> &best, size_t count, const Tiling &tiling) {
  const auto worse = std::ranges::find_if(best, [&](const Tiling &kept) { return tiling.is_better_than(kept); });
  best.insert(worse, tiling);
  if (best.size() > count) best.pop_back();
}

}  // namespace

bool Tiling::is_better_than(const Tiling &other) const {
  return std::tie(cost, other.parts, tile) < std::tie(other.cost, parts, other.tile);
}

// Each axis adds to the cost by itself. So of all ways to cut the first axes that leave the same numbers of nodes and
// of ranks for the others, only the best few are kept. Trying all would take millions of steps on eight axes.
std::vector<Tiling> best_tilings(const BlockGrid &request, int nodes, int ranks_per_node, size_t count) {
  using Left = std::pair<int, int>;
  std::map<Left, std::vector<Tiling>> best{{{nodes, ranks_per_node}, {Tiling()}}};
  for (size_t axis = 0; axis < COHORT_BOX_AXES; ++axis) {
    std::map<Left, std::vector<Tiling>> next;
    for (const auto &[left, tilings] : best) {
      const std::vector<int> tile_sides = divisors_of(left.second);
      for (const int tiles : divisors_of(left.first)) {
        for (const int tile : tile_sides) {
          if (request.parts[axis] != 0 && request.parts[axis] != tiles * tile) continue;
          std::vector<Tiling> &kept = next[{left.first / tiles, left.second / tile}];
          for (const Tiling &tiling : tilings)
            keep_if_among_best(kept, count, with_axis(tiling, request, axis, tiles, tile));
        }
      }
    }
    best = std::move(next);
  }
  return best[{1, 1}];
}

}  // namespace cohort::patterns
