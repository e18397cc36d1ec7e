// Packs strided arrays, or slices of them, into one run of bytes, in which each array is dense and padded to a multiple
// of pack_alignment. Data travels in that form, and a result holds it so.
#pragma once

#include <functional>
#include <memory>

#include "layout/cursor.hpp"
#include "support/rounding.hpp"
#include "values/reading.hpp"

namespace cohort::values {

// A multiple of every element's size, so that cutting packed data at a multiple of it cuts no element.
inline constexpr size_t pack_alignment = 16;

constexpr size_t padded(size_t bytes) { return round_up(bytes, pack_alignment); }
// The length of packed data after one more part has been appended. Throws on overflow.
size_t extended(size_t length, size_t part_bytes);

// A range along one axis of an array. By default it is the whole array.
struct Slice {
  static constexpr size_t whole = SIZE_MAX;
  size_t axis = whole;
  size_t begin = 0;
  size_t extent = 0;
};

struct Part {
  Elements elements;
  std::span<const size_t> shape;
  size_t element_size;
  Slice slice;
};

inline Part part_of(const Tree &tree, Index array, Slice slice = {}) {
  const Node &node = tree.schema.nodes[array];
  return {tree.elements[array], tree.schema.shape(node), reduce::element_size(node.dtype), slice};
}

// A position in the packed form of some arrays. It only moves forward, in multiples of pack_alignment.
class PackCursor {
 public:
  // `part(i)` gives the i-th array on demand, so that a cursor's size doesn't grow with their number.
  explicit PackCursor(std::function<Part(size_t)> part) : part_(std::move(part)) {}

  // Pack and unpack the next `bytes`. Each returns when the copy is done.
  void read(gpu::Pointer to, size_t bytes) { move(to, bytes, true); }
  void write(gpu::Pointer from, size_t bytes) { move(from, bytes, false); }
  // If the next `bytes` are contiguous on the host, skips them and returns their address. Otherwise returns NULL.
  std::byte *borrow(size_t bytes);

 private:
  void load_next();
  void move(gpu::Pointer dense, size_t bytes, bool reads);
  void move_within_part(gpu::Copier &copier, gpu::Pointer dense, size_t bytes, bool reads);

  std::function<Part(size_t)> part_;
  size_t next_ = 0;

  // The current part. Its layout is on the heap, since the cursor points to it and this object may move.
  gpu::Pointer array_;
  std::unique_ptr<layout::Layout> layout_ = std::make_unique<layout::Layout>();
  layout::Cursor cursor_;
  bool is_dense_ = false;  // Then it has no layout, and `array_` moves instead.
  size_t left_ = 0;        // bytes
};

}  // namespace cohort::values
