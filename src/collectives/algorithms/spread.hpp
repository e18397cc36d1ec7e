// Allgathers within the receive buffer, with no scratch. Broadcast and allreduce end in them too.
#pragma once

#include <cstddef>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {

struct Spread {
  Blocks blocks;             // of the receive buffer
  size_t unit;               // bytes in each of their elements
  bool own_in_send = false;  // this rank's block is the send buffer, and has yet to be copied
  int source = -1;           // a rank that has all blocks in its send buffer, and so receives none
};

// n - 1 rounds between neighbours.
void spread_around_ring(const Shape &shape, Schedule &out, const Spread &spread);

// Bruck's log n rounds without the rotation: a run of blocks that wraps goes as two messages. The blocks must lie back
// to back.
void spread_by_doubling(const Shape &shape, Schedule &out, const Spread &spread);

}  // namespace cohort::algorithms
