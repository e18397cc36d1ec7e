// A collective call as each of its ranks sees it: its shape, and where its buffers lie in that rank's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "collectives/algorithms/algorithms.hpp"

namespace cohort::simulation {

enum class InPlace : uint8_t { none, all, some };

// The size of the test arithmetic's elements.
inline constexpr size_t value_bytes = 32;

struct Call {
  const algorithms::Algorithm *algorithm = nullptr;
  int size = 1;
  int root = 0;
  size_t count = 0;  // v forms draw each block from 0 to twice this
  bool direct = true;
  InPlace in_place = InPlace::none;
  size_t segment_bytes = algorithms::default_segment_bytes;
  size_t element_size = value_bytes;

  cohort_collective_t collective() const { return algorithm->collective; }
  size_t partial_size() const { return element_size + (direct ? 0 : sizeof(uint64_t)); }
  std::string describe() const;
};

struct Side {
  size_t address = 0;
  std::vector<size_t> counts, offsets;  // of none, one or all ranks' blocks, in elements

  size_t elements() const;
};

struct Layout {
  Layout(const Call &call, int rank);

  // Its spans point into this layout.
  algorithms::Shape shape() const;

  const Call &call;
  int rank;
  bool in_place = false;
  size_t own_count = 0;
  Side send, recv;
  size_t scratch_address = 0;
};

bool is_reduction(cohort_collective_t collective);
bool is_rooted(cohort_collective_t collective);

uint64_t mix(uint64_t a, uint64_t b);

}  // namespace cohort::simulation
