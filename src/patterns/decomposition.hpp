// Cuts a grid into one block for each rank, with the least faces between nodes and then between ranks.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "cohort.h"

namespace cohort::patterns {

using Parts = std::array<int, COHORT_BOX_AXES>;

// The axes that it doesn't have are 1 in both arrays.
struct BlockGrid {
  std::array<size_t, COHORT_BOX_AXES> shape;
  Parts parts;

  // Throws for bad arguments. `parts` may hold zeros.
  static BlockGrid checked(int axes, const size_t *shape, const int *parts, int ranks);
  bool operator==(const BlockGrid &) const = default;
};

struct Decomposition {
  BlockGrid grid;
  std::vector<int> blocks;  // of the ranks, numbered with the last axis fastest

  cohort_box_t box_of(int rank, int axes) const;
};

// Chooses the parts that are zero. `node_names` has each rank's node. The blocks follow from the shape, the nodes and
// the resulting parts alone, so a second call that passes those parts gives the same blocks.
Decomposition decompose(const BlockGrid &request, std::span<const uint64_t> node_names);

}  // namespace cohort::patterns
