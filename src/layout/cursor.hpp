// Packs and unpacks a layout's items in host memory, any number of bytes at a time.
#pragma once

#include "layout/layout.hpp"
#include "layout/sweep.hpp"

namespace cohort::layout {

// What one loop nest can move: a run of bytes along up to three axes, or some indexed items. All is in bytes.
struct Block {
  ptrdiff_t offset;
  size_t run;
  std::array<Axis, 3> axes{{{1, 0}, {1, 0}, {1, 0}}};
  // If there are any, they are of runs that count from `offset`.
  std::span<const uint32_t> indices{};  // NOLINT(readability-redundant-member-init): GCC warns without it
  size_t bytes = run;
};

// A position in the packed form of a layout, which must outlive it. It only moves forward. Where a store has an
// operator, each step must be a whole number of elements.
class Cursor {
 public:
  Cursor() = default;
  Cursor(const Layout &layout, size_t item_bytes)
      : layout_(&layout), segment_(layout.segments().data()), item_bytes_(item_bytes) {}

  // `array` is the address of item 0.
  void pack(const void *array, std::byte *packed, size_t bytes, const Store &store = {});
  void unpack(void *array, const std::byte *packed, size_t bytes, const Store &store = {});
  // Moves the next bytes of `from` to this cursor's next places. The two must share no memory.
  void copy(void *array, Cursor &from, const void *from_array, size_t bytes, const Store &store = {});

  // Passes over the next block, of at most so many bytes. For a caller that moves the data by other means.
  Block next(size_t most_bytes);

 private:
  size_t bytes_left_in_segment() const { return segment_->items * item_bytes_ - position_; }
  Block part_of_box(size_t most_bytes) const;
  Block part_of_list(size_t most_bytes) const;
  bool is_congruent_to(const Cursor &other) const;
  // Says how many bytes it has moved.
  [[gnu::noinline]] size_t copy_unlike(void *array, Cursor &from, const void *from_array, size_t most_bytes,
                                       const Store &store);

  const Layout *layout_ = nullptr;
  const Segment *segment_ = nullptr;
  size_t item_bytes_ = 0;
  size_t position_ = 0;  // bytes into the segment
};

}  // namespace cohort::layout
