#include "values/pack_cursor.hpp"

#include <algorithm>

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

// With a size other than 0, that is `bytes`, and each copy is one move.
template <size_t size>
void copy_on_host(Line to, Line from, size_t bytes, size_t runs) {
  for (size_t run = 0; run < runs; ++run) std::memcpy(to.at(run).data, from.at(run).data, size != 0 ? size : bytes);
}

void copy_line(Copier &copier, Line to, Line from, size_t bytes, size_t runs) {
  if (to.pointer.device == host && from.pointer.device == host) {
    if (bytes == 4) return copy_on_host<4>(to, from, bytes, runs);
    if (bytes == 8) return copy_on_host<8>(to, from, bytes, runs);
    return copy_on_host<0>(to, from, bytes, runs);
  }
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
  if (runs == 1 || bytes >= large_run || !is_regular(to) || !is_regular(from)) {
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
    copy_on_host<0>(staged_line(to, arranged), staged_line(from, fetched), bytes, count);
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
  const Part part = part_(next_++);
  origin_ = part.elements.pointer;
  bytes_ = run_ = part.element_size;
  axis_count_ = position_ = 0;
  const auto size = static_cast<ptrdiff_t>(part.element_size);
  ptrdiff_t dense = size;
  ptrdiff_t shift = 0;
  for (size_t axis = part.shape.size(); axis-- != 0;) {
    const bool is_cut = axis == part.slice.axis;
    const size_t extent = is_cut ? part.slice.extent : part.shape[axis];
    bytes_ *= extent;
    if (extent == 0) return;
    if (part.shape[axis] == 1) continue;
    const ptrdiff_t stride = part.elements.strides != nullptr ? part.elements.strides[axis] * size : dense;
    dense *= static_cast<ptrdiff_t>(part.shape[axis]);
    if (is_cut) shift = stride * static_cast<ptrdiff_t>(part.slice.begin);
    if (extent == 1) continue;
    Axis *faster = axis_count_ == 0 ? nullptr : &axes_[axis_count_ - 1];
    if (faster == nullptr && stride == static_cast<ptrdiff_t>(run_)) {
      run_ *= extent;
    } else if (faster != nullptr &&
               static_cast<size_t>(stride) == static_cast<size_t>(faster->stride) * faster->extent) {
      faster->extent *= extent;
    } else {
      axes_[axis_count_++] = {extent, stride};
    }
  }
  origin_.data += shift;
}

void PackCursor::move_within_part(Copier &copier, Pointer dense, size_t bytes, bool reads) const {
  if (axis_count_ == 0) {
    return reads ? copier.copy(dense, origin_ + position_, bytes) : copier.copy(origin_ + position_, dense, bytes);
  }
  for (size_t done = 0; done < bytes;) {
    const size_t run = (position_ + done) / run_;
    const size_t within = (position_ + done) % run_;
    Line strided{origin_ + within, axes_[0].stride};
    for (size_t axis = 0, rest = run; axis < axis_count_; rest /= axes_[axis++].extent) {
      strided.pointer.data += static_cast<ptrdiff_t>(rest % axes_[axis].extent) * axes_[axis].stride;
    }
    const size_t length = std::min(run_ - within, bytes - done);
    const size_t runs = length < run_ ? 1 : std::min(axes_[0].extent - run % axes_[0].extent, (bytes - done) / run_);
    const Line packed{dense + done, static_cast<ptrdiff_t>(run_)};
    copy_line(copier, reads ? packed : strided, reads ? strided : packed, length, runs);
    done += length * runs;
  }
}

void PackCursor::move(Pointer dense, size_t bytes, bool reads) {
  Copier copier;
  for (size_t done = 0; done < bytes;) {
    while (position_ >= bytes_) load_next();
    const size_t length = std::min(bytes_ - position_, bytes - done);
    move_within_part(copier, dense + done, length, reads);
    // So that nothing of the process's travels that isn't the value's.
    if (reads && dense.device == host && length % pack_alignment != 0)
      std::memset(dense.data + done + length, 0, padded(length) - length);
    position_ += length;
    done += padded(length);
  }
  copier.finish();
}

std::byte *PackCursor::borrow(size_t bytes) {
  if (bytes == 0) return nullptr;
  while (position_ >= bytes_) load_next();
  if (origin_.device != host || axis_count_ != 0 || bytes > bytes_ - position_) return nullptr;
  position_ += bytes;
  return origin_.data + position_ - bytes;
}

}  // namespace cohort::values
