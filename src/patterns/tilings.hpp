// The ways to cut a grid into equal tiles of blocks, one tile for each node.
#pragma once

#include <compare>

#include "patterns/decomposition.hpp"

namespace cohort::patterns {

// Less is better. The faces are counted in items, without wrapping, since the periods are not known here.
struct Cost {
  double less_blocks = -1;  // the number of blocks that are not empty, negated
  double between_nodes = 0;
  double between_ranks = 0;

  auto operator<=>(const Cost &) const = default;
};

struct Tiling {
  Cost cost;
  Parts parts{};
  Parts tile{};  // the blocks of one node

  // At equal cost the slow axes are cut first, since their faces are the longest runs in memory.
  bool is_better_than(const Tiling &other) const;
};

// The best `count` tilings that keep the request's parts where those are not zero, the best first.
std::vector<Tiling> best_tilings(const BlockGrid &request, int nodes, int ranks_per_node, size_t count);

}  // namespace cohort::patterns
