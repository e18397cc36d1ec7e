// Packs and unpacks a layout's items in host memory, any number of bytes at a time.
#pragma once

#include "layout/layout.hpp"
#include "layout/sweep.hpp"

namespace cohort::layout {

// A position in the packed form of a layout, which must outlive it. It only moves forward. Where a store has an
// operator, each step must be a whole number of elements.
class Cursor {
 public:
  Cursor() = default;
  Cursor(const Layout &layout, size_t item_bytes)
      : layout_(&layout), segment_(layout.segments().data()), item_bytes_(item_bytes) {}

  // `array` is the address of item 0.
  void pack(const void *array, std::byte *packed, size_t bytes);
  void unpack(void *array, const std::byte *packed, size_t bytes, const Store &store = {});

 private:
  template <bool packs>
  void move(std::byte *array, std::byte *packed, size_t bytes, const Store &store);

  const Layout *layout_ = nullptr;
  const Segment *segment_ = nullptr;
  size_t item_bytes_ = 0;
  size_t position_ = 0;  // bytes into the segment
};

// Moves the items of `from` to the places of `to`, which has as many. The two must share no memory.
void copy(void *to_array, const Layout &to, const void *from_array, const Layout &from, size_t item_bytes,
          const Store &store = {});

}  // namespace cohort::layout
