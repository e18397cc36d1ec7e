#include "values/pack_cursor.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "support/error.hpp"

namespace cohort::values {
namespace {

using gpu::Copier;
using gpu::host;
using gpu::Pointer;

// Runs that lie a pitch apart.
struct Line {
  Pointer pointer;
  ptrdiff_t pitch;

  Pointer at(size_t run) const { return {pointer.data + static_cast<ptrdiff_t>(run) * pitch, pointer.device}; }
};

void copy_on_host(Line to, Line from, size_t bytes, size_t runs) {
  layout::sweep({to.pointer.data, from.pointer.data, bytes, {{{runs, to.pitch, from.pitch}}}}, {});
}

// At least one of the lines lies on a GPU.
void copy_line(Copier &copier, Line to, Line from, size_t bytes, size_t runs) {
  if (runs == 1) return copier.copy(to.pointer, from.pointer, bytes);
  // A GPU copies rows only forward, and only if they don't overlap.
  const auto is_plain = [&](ptrdiff_t pitch) { return pitch >= static_cast<ptrdiff_t>(bytes) && pitch < INT32_MAX; };
  if (is_plain(to.pitch) && is_plain(from.pitch)) {
    return copier.copy_rows(to.pointer, static_cast<size_t>(to.pitch), from.pointer, static_cast<size_t>(from.pitch),
                            bytes, runs);
  }
  const auto is_regular = [&](Line line) {
    return line.pointer.device == host || line.pitch == 0 || is_plain(std::abs(line.pitch));
  };
  constexpr size_t large_run = size_t{16} << 10;
  if (bytes >= large_run || !is_regular(to) || !is_regular(from)) {
    for (size_t run = 0; run < runs; ++run) copier.copy(to.at(run), from.at(run), bytes);
    return;
  }

  // The host turns short runs around or repeats them, which saves a transfer for each.
  const size_t batch = std::min(runs, 64 * large_run / bytes);
  std::vector<std::byte> fetched(batch * bytes);
  std::vector<std::byte> arranged(batch * bytes);
  for (size_t done = 0; done < runs; done += batch) {
    const size_t count = std::min(batch, runs - done);
    // Makes the line's lowest run the first in `staged`, and gives the line as it lies there.
    const auto staged_line = [&](Line line, std::vector<std::byte> &staged) -> Line {
      if (line.pointer.device == host) return {line.at(done), line.pitch};
      const auto step = static_cast<ptrdiff_t>(line.pitch == 0 ? 0 : bytes);
      return line.pitch < 0 ? Line{{&staged[(count - 1) * bytes], host}, -step} : Line{{staged.data(), host}, step};
    };
    const auto lowest = [&](Line line) { return line.at(line.pitch < 0 ? done + count - 1 : done); };
    const auto pitch = [&](Line line) { return std::max(bytes, static_cast<size_t>(std::abs(line.pitch))); };
    Copier own;
    if (from.pointer.device != host) {
      own.copy_rows({fetched.data(), host}, bytes, lowest(from), pitch(from), bytes, from.pitch == 0 ? 1 : count);
      own.finish();
    }
    copy_on_host(staged_line(to, arranged), staged_line(from, fetched), bytes, count);
    if (to.pointer.device != host) own.copy_rows(lowest(to), pitch(to), {arranged.data(), host}, bytes, bytes, count);
    own.finish();
  }
}

}  // namespace

size_t extended(size_t length, size_t part_bytes) {
  if (padded(part_bytes) > PTRDIFF_MAX - length)
    fail(COHORT_ERR_ARGUMENT, "the arrays together are larger than any memory");
  return length + padded(part_bytes);
}

void PackCursor::load_next() {
  static_assert(COHORT_MAX_AXES <= layout::most_axes);
  const Part part = part_(next_++);
  array_ = part.elements.pointer;
  // Making a layout would take longer than copying a small array.
  is_dense_ = part.elements.strides == nullptr && part.slice.axis == Slice::whole;
  if (is_dense_) {
    left_ = std::accumulate(part.shape.begin(), part.shape.end(), part.element_size, std::multiplies());
    return;
  }
  std::array<layout::Axis, COHORT_MAX_AXES> axes{};
  size_t count = 0;
  size_t dense = 1;
  size_t offset = 0;
  for (size_t axis = part.shape.size(); axis-- != 0; dense *= part.shape[axis]) {
    const bool is_cut = axis == part.slice.axis;
    const ptrdiff_t stride =
        part.elements.strides != nullptr ? part.elements.strides[axis] : static_cast<ptrdiff_t>(dense);
    axes[count++] = {is_cut ? part.slice.extent : part.shape[axis], stride};
    if (is_cut) offset = static_cast<size_t>(stride) * part.slice.begin;
  }
  *layout_ = {};
  layout_->add_box(static_cast<ptrdiff_t>(offset), {axes.data(), count});
  cursor_ = {*layout_, part.element_size};
  left_ = layout_->items() * part.element_size;
}

void PackCursor::move_within_part(Copier &copier, Pointer dense, size_t bytes, bool reads) {
  if (is_dense_) {
    const Pointer next = std::exchange(array_, array_ + bytes);
    return copier.copy(reads ? dense : next, reads ? next : dense, bytes);
  }
  if (array_.device == host && dense.device == host)
    return reads ? cursor_.pack(array_.data, dense.data, bytes) : cursor_.unpack(array_.data, dense.data, bytes);
  for (size_t done = 0; done < bytes;) {
    const layout::Block block = cursor_.next(bytes - done);
    const auto [rows, planes, volumes] = block.axes;
    for (size_t line = 0; line < planes.extent * volumes.extent; ++line, done += rows.extent * block.run) {
      const ptrdiff_t offset = block.offset + static_cast<ptrdiff_t>(line % planes.extent) * planes.stride +
                               static_cast<ptrdiff_t>(line / planes.extent) * volumes.stride;
      const Line strided{{array_.data + offset, array_.device}, rows.stride};
      const Line packed{dense + done, static_cast<ptrdiff_t>(block.run)};
      copy_line(copier, reads ? packed : strided, reads ? strided : packed, block.run, rows.extent);
    }
  }
}

void PackCursor::move(Pointer dense, size_t bytes, bool reads) {
  Copier copier;
  for (size_t done = 0; done < bytes;) {
    while (left_ == 0) load_next();
    const size_t length = std::min(left_, bytes - done);
    move_within_part(copier, dense + done, length, reads);
    // So that nothing of the process's travels that isn't the value's.
    if (reads && dense.device == host && length % pack_alignment != 0)
      std::memset(dense.data + done + length, 0, padded(length) - length);
    left_ -= length;
    done += padded(length);
  }
  copier.finish();
}

std::byte *PackCursor::borrow(size_t bytes) {
  if (bytes == 0) return nullptr;
  while (left_ == 0) load_next();
  if (array_.device != host || !(is_dense_ || layout_->is_run()) || bytes > left_) return nullptr;
  left_ -= bytes;
  return is_dense_ ? std::exchange(array_, array_ + bytes).data : array_.data + cursor_.next(bytes).offset;
}

}  // namespace cohort::values
