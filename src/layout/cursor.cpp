#include "layout/cursor.hpp"

#include <algorithm>
#include <utility>

#include "support/assert.hpp"

namespace cohort::layout {
namespace {

constexpr size_t block_axes = std::tuple_size_v<decltype(Block::axes)>;

// Stays in the first-level cache.
constexpr size_t bounce_bytes = size_t{8} << 10;

// Between a block and its packed form.
template <bool packs>
[[gnu::always_inline]] inline Sweep sweep_of(const Block &block, std::byte *to, const std::byte *from) {
  auto dense = static_cast<ptrdiff_t>(block.run);
  const auto pair_with_dense = [&](const Axis &axis) {
    const ptrdiff_t stride = std::exchange(dense, dense * static_cast<ptrdiff_t>(axis.extent));
    return Sweep::Axis{axis.extent, packs ? stride : axis.stride, packs ? axis.stride : stride};
  };
  return {to,
          from,
          block.run,
          {pair_with_dense(block.axes[0]), pair_with_dense(block.axes[1]), pair_with_dense(block.axes[2])}};
}

}  // namespace

Block Cursor::next(size_t most_bytes) {
  const Segment &segment = *segment_;
  const size_t left = bytes_left_in_segment();
  const auto size = static_cast<ptrdiff_t>(item_bytes_);
  if (position_ == 0 && left <= most_bytes && !segment.is_indexed() && segment.axis_count <= block_axes) {
    const std::span<const Axis> axes = layout_->axes(segment);
    const auto axis = [&](size_t i) {
      return i < axes.size() ? Axis{axes[i].extent, axes[i].stride * size} : Axis{1, 0};
    };
    ++segment_;
    return {segment.offset * size, segment.run * item_bytes_, {axis(0), axis(1), axis(2)}, {}, left};
  }
  const size_t bytes = std::min(most_bytes, left);
  const Block part = segment.is_indexed() ? part_of_list(bytes) : part_of_box(bytes);
  position_ += part.bytes;
  if (part.bytes == left) {
    ++segment_;
    position_ = 0;
  }
  return part;
}

// A block takes in a further axis only where it holds all of the faster ones.
[[gnu::noinline]] Block Cursor::part_of_box(size_t most_bytes) const {
  const auto size = static_cast<ptrdiff_t>(item_bytes_);
  const size_t run = segment_->run * item_bytes_;
  const size_t within = position_ % run;
  Block block{segment_->offset * size + static_cast<ptrdiff_t>(within), std::min(run - within, most_bytes)};
  bool is_whole = block.run == run;
  size_t rest = position_ / run;
  const std::span<const Axis> axes = layout_->axes(*segment_);
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t index = rest % axes[i].extent;
    rest /= axes[i].extent;
    block.offset += static_cast<ptrdiff_t>(index) * axes[i].stride * size;
    if (!is_whole || i >= block_axes) continue;
    const size_t extent = std::min(axes[i].extent - index, most_bytes / block.bytes);
    block.axes[i] = {extent, axes[i].stride * size};
    block.bytes *= extent;
    is_whole = extent == axes[i].extent;
  }
  return block;
}

[[gnu::noinline]] Block Cursor::part_of_list(size_t most_bytes) const {
  const auto size = static_cast<ptrdiff_t>(item_bytes_);
  const std::span<const uint32_t> indices = layout_->indices(*segment_).subspan(position_ / item_bytes_);
  const size_t within = position_ % item_bytes_;
  if (within != 0 || most_bytes < item_bytes_) {
    return {(segment_->offset + indices[0]) * size + static_cast<ptrdiff_t>(within),
            std::min(item_bytes_ - within, most_bytes)};
  }
  const size_t items = most_bytes / item_bytes_;
  return {.offset = segment_->offset * size,
          .run = item_bytes_,
          .indices = indices.first(items),
          .bytes = items * item_bytes_};
}

[[gnu::flatten]] void Cursor::pack(const void *array, std::byte *packed, size_t bytes, const Store &store) {
  while (bytes != 0) {
    const Block block = next(bytes);
    const std::byte *const from = displaced(array, block.offset);
    block.indices.empty() ? sweep(sweep_of<true>(block, packed, from), store)
                          : gather(packed, from, block.indices, block.run, store);
    packed += block.bytes;
    bytes -= block.bytes;
  }
}

[[gnu::flatten]] void Cursor::unpack(void *array, const std::byte *packed, size_t bytes, const Store &store) {
  while (bytes != 0) {
    const Block block = next(bytes);
    std::byte *const to = displaced(array, block.offset);
    block.indices.empty() ? sweep(sweep_of<false>(block, to, packed), store)
                          : scatter(to, packed, block.indices, block.run, store);
    packed += block.bytes;
    bytes -= block.bytes;
  }
}

bool Cursor::is_congruent_to(const Cursor &other) const {
  return !segment_->is_indexed() && segment_->run == other.segment_->run && position_ == other.position_ &&
         std::ranges::equal(layout_->axes(*segment_), other.layout_->axes(*other.segment_), {}, &Axis::extent,
                            &Axis::extent);
}

[[gnu::flatten]] void Cursor::copy(void *array, Cursor &from, const void *from_array, size_t bytes,
                                   const Store &store) {
  COHORT_ASSERT(item_bytes_ == from.item_bytes_);
  while (bytes != 0) {
    if (is_congruent_to(from)) {
      const Block target = next(bytes);
      const Block source = from.next(bytes);
      const auto axis = [&](size_t i) {
        return Sweep::Axis{target.axes[i].extent, target.axes[i].stride, source.axes[i].stride};
      };
      sweep({displaced(array, target.offset),
             displaced(from_array, source.offset),
             target.run,
             {axis(0), axis(1), axis(2)}},
            store);
      bytes -= target.bytes;
    } else {
      bytes -= copy_unlike(array, from, from_array, bytes, store);
    }
  }
}

// A run on either side can stand for the packed form.
size_t Cursor::copy_unlike(void *array, Cursor &from, const void *from_array, size_t most_bytes, const Store &store) {
  if (segment_->is_run()) {
    const Block run = next(most_bytes);
    from.pack(from_array, displaced(array, run.offset), run.bytes, store);
    return run.bytes;
  }
  if (from.segment_->is_run()) {
    const Block run = from.next(most_bytes);
    unpack(array, displaced(from_array, run.offset), run.bytes, store);
    return run.bytes;
  }
  const size_t element = store.reduction != nullptr ? store.reduction->element_size() : 1;
  const size_t bytes =
      std::min({most_bytes, bytes_left_in_segment(), std::max(bounce_bytes / element, size_t{1}) * element});
  alignas(std::max_align_t) std::array<std::byte, bounce_bytes> small;
  pool::Vector<std::byte> large(bytes > small.size() ? bytes : 0);
  std::byte *const bounce = large.empty() ? small.data() : large.data();
  from.pack(from_array, bounce, bytes);
  unpack(array, bounce, bytes, store);
  return bytes;
}

}  // namespace cohort::layout
