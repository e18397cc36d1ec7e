// Turns the boxes that two ranks share into layouts, in an order that suits the memory of both.
#pragma once

#include <array>

#include "cohort.h"
#include "layout/layout.hpp"

namespace cohort::exchange {

// A box of items that one rank has and one rank wants. Both know all of it, and so choose the same order.
struct Piece {
  struct Place {
    ptrdiff_t offset;  // of the first item
    std::array<ptrdiff_t, COHORT_BOX_AXES> strides;
  };

  std::array<size_t, COHORT_BOX_AXES> shape;  // no extent is zero
  Place has, wants;
  // Where it lies in the grid of the owner's boxes. Two pieces share items only if they overlap there.
  std::array<int64_t, COHORT_BOX_AXES> start;
};

// The pieces come in the order in which they are to be folded. The owner passes `has`, the rank that wants them
// `wants`, and a rank that is both passes both; the other is NULL.
void add_pieces(size_t axes, std::span<const Piece> pieces, layout::Layout *has, layout::Layout *wants);

}  // namespace cohort::exchange
