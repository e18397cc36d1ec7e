// Turns runs of bytes at any places, such as a plan's small messages, into a layout.
#pragma once

#include "layout/cursor.hpp"

namespace cohort::layout {

struct Run {
  ptrdiff_t offset;
  size_t bytes;
};

// A layout with the largest items that can express its bytes.
struct ByteLayout {
  Layout layout;
  size_t item_bytes = 1;
  ptrdiff_t origin = 0;      // the offset of item 0
  bool has_few_runs = true;  // so that copying each is faster than starting a sweep

  size_t bytes() const { return layout.items() * item_bytes; }
  void pack(const void *base, std::byte *packed) const;
  void unpack(void *base, const std::byte *packed) const;
};

// Keeps their order. Equally spaced runs of one size become a box, and many other short ones a list of indices.
ByteLayout layout_of_runs(std::span<const Run> runs);

}  // namespace cohort::layout
