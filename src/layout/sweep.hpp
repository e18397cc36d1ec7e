// The loops that move strided and indexed data on the host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "reduce/reduction.hpp"

namespace cohort::layout {

// In integers, since a layout of addresses has NULL for its array, and a prefetch may lie outside of one.
inline std::byte *displaced(const void *array, ptrdiff_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte *>(reinterpret_cast<uintptr_t>(array) + static_cast<uintptr_t>(bytes));
}

// What becomes of data at its destination.
struct Store {
  const reduce::Reduction *reduction = nullptr;  // to = to (op) from; NULL copies
  // For a result that is larger than the caches. finish_copies() must follow.
  bool bypasses_caches = false;
};

// A run of bytes, repeated along three axes, the first one fastest.
struct Sweep {
  struct Axis {
    size_t extent = 1;
    ptrdiff_t to = 0;  // strides, in bytes
    ptrdiff_t from = 0;
  };

  std::byte *to;
  const std::byte *from;
  size_t bytes;
  std::array<Axis, 3> axes{};
};

// Runs with one destination are stored in order. Others may not be, so that a transpose goes by blocks.
void sweep(const Sweep &sweep, const Store &store);

// Between the indexed items of an array and dense ones.
void gather(std::byte *dense, const std::byte *array, std::span<const uint32_t> indices, size_t item_bytes,
            const Store &store);
void scatter(std::byte *array, const std::byte *dense, std::span<const uint32_t> indices, size_t item_bytes,
             const Store &store);

}  // namespace cohort::layout
