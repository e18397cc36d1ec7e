// The algorithms: plain functions that append one rank's steps to a schedule. They allocate nothing of their own.
#pragma once

#include <cstddef>
#include <span>

#include "cohort.h"
#include "collectives/schedule/schedule.hpp"

namespace cohort::algorithms {

inline constexpr size_t default_segment_bytes = size_t{1} << 20;

// All that an algorithm knows of a call.
struct Shape {
  cohort_collective_t collective = COHORT_BARRIER;
  int rank = 0;
  int size = 1;
  int root = 0;
  size_t count = 0;  // one block; in gatherv, scatterv and allgatherv, this rank's own
  size_t element_size = 1;
  size_t partial_size = 1;
  bool direct = true;     // reductions need no widening: see reduce::Reduction
  bool in_place = false;  // may differ between ranks, so it never changes a message

  // In elements, one for each rank; empty where this rank has no such side. reduce_scatterv has only the send side,
  // whose blocks lie back to back.
  std::span<const size_t> send_counts, send_offsets, recv_counts, recv_offsets;

  // A call needs at most six times this much scratch, or seven partials if that is more. The same on all ranks.
  size_t segment_bytes = default_segment_bytes;
};

struct Algorithm {
  const char *name;
  cohort_collective_t collective;
  bool needs_commuting;
  void (*build)(const Shape &, schedule::Schedule &);
};

}  // namespace cohort::algorithms
