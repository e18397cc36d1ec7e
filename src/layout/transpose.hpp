// Copies whose two sides are contiguous along different axes.
#pragma once

#include <cstdlib>

#include "layout/sweep.hpp"

namespace cohort::layout {

// A tile of doubles fills a quarter of a first-level cache, and its rows are several lines long.
inline constexpr size_t tile_side = 32;

// Whether the source is contiguous along `read`, the destination along `written`, and no place is written twice.
inline bool crosses(const Sweep::Axis &read, const Sweep::Axis &written, size_t bytes) {
  return read.from == static_cast<ptrdiff_t>(bytes) && written.to == static_cast<ptrdiff_t>(bytes) && read.extent > 2 &&
         written.extent > 2 && static_cast<size_t>(std::abs(read.to)) >= written.extent * bytes;
}

inline bool is_transpose(const Sweep &sweep) {
  const size_t bytes = sweep.bytes;
  return (crosses(sweep.axes[0], sweep.axes[1], bytes) || crosses(sweep.axes[1], sweep.axes[0], bytes)) &&
         (bytes == 4 || bytes == 8 || bytes == 16);
}

// Goes by tiles, which it reads row by row into the first-level cache and writes column by column. Rows of a grid often
// lie a power of two apart, and would evict each other if they were read side by side.
void transpose(const Sweep &sweep, bool bypasses_caches);

}  // namespace cohort::layout
