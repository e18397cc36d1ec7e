// Whether blocks share places in their array.
//
// For any strides that is a knapsack problem. Those of real arrays, where each axis steps over all faster ones, are
// decided in a few steps. The search gives up on others after a fixed effort, and then finds nothing.
#pragma once

#include <optional>
#include <utility>

#include "patterns/block.hpp"

namespace cohort::patterns {

// The least offset of its items.
ptrdiff_t lowest_place(const Block &block);

bool overlaps_itself(const Block &block);
bool share_a_place(const Block &a, const Block &b);

// Two of the blocks that share a place. Among very many whose ranges interleave, it compares only the nearest.
std::optional<std::pair<size_t, size_t>> find_aliases(std::span<const Block> blocks);

}  // namespace cohort::patterns
