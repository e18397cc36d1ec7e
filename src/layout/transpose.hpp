// Copies whose two sides are contiguous along different axes.
#pragma once

#include <cstdlib>

#include "layout/sweep.hpp"

namespace cohort::layout {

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

// Goes by squares that fill whole cache lines on both sides. Rows of a grid often lie a power of two apart, and then
// evict each other before a line that was partly used is needed again.
void transpose(const Sweep &sweep, bool bypasses_caches);

}  // namespace cohort::layout
