// The reduce-scatter around a ring, which allreduce and reduce_scatter share.
#pragma once

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/algorithms/fold.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {

// Each rank's part starts at the next rank and goes once around, so the operator must commute. `part_of(rank)` is a
// part, and `to` is where this rank's own ends up.
template <class PartOf>
void fold_around_ring(const Shape &shape, Fold &fold, Place to, PartOf part_of) {
  const int next = wrap(shape.rank + 1, shape.size);
  const int previous = wrap(shape.rank - 1, shape.size);
  Extent part = part_of(previous);
  fold.start(part);
  for (int behind = 2; behind <= shape.size; ++behind) {
    fold.send(next, part);
    part = part_of(wrap(shape.rank - behind, shape.size));
    fold.advance(part);
    fold.receive(previous, part);
  }
  fold.finish(to, part, shape.size);
}

}  // namespace cohort::algorithms
