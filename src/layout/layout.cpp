#include "layout/layout.hpp"

#include <algorithm>
#include <array>

#include "support/assert.hpp"

namespace cohort::layout {
namespace {

// A shorter run costs less as indices than as a segment.
constexpr size_t least_run = 32;

}  // namespace

Range Range::joined(Range other) const {
  if (is_empty() || other.is_empty()) return is_empty() ? other : *this;
  return {std::min(begin, other.begin), std::max(end, other.end)};
}

Range Range::common(Range other) const {
  const ptrdiff_t first = std::max(begin, other.begin);
  return {first, std::max(first, std::min(end, other.end))};
}

void Layout::add_run(ptrdiff_t offset, size_t items) {
  if (items == 0) return;
  Segment *last = segments_.empty() ? nullptr : &segments_.back();
  if (last == nullptr || !last->is_run() || last->offset + static_cast<ptrdiff_t>(last->items) != offset)
    return add_segment(offset, items, {});
  last->run = last->items += items;
  items_ += items;
  range_ = range_.joined({offset, offset + static_cast<ptrdiff_t>(items)});
}

void Layout::add_box(ptrdiff_t offset, std::span<const Axis> axes) {
  COHORT_ASSERT(axes.size() <= most_axes);
  if (std::ranges::any_of(axes, [](const Axis &axis) { return axis.extent == 0; })) return;
  std::array<Axis, most_axes> kept{};
  size_t count = 0;
  size_t run = 1;
  for (const Axis &axis : axes) {
    if (axis.extent == 1) continue;
    if (count == 0 && axis.stride == static_cast<ptrdiff_t>(run)) {
      run *= axis.extent;
    } else if (count != 0 && kept[count - 1].is_continued_by(axis)) {
      kept[count - 1].extent *= axis.extent;
    } else {
      kept[count++] = axis;
    }
  }
  count == 0 ? add_run(offset, run) : add_segment(offset, run, {kept.data(), count});
}

void Layout::add_segment(ptrdiff_t offset, size_t run, std::span<const Axis> axes) {
  Segment box{offset, run, run, axes_.size(), axes.size()};
  Range range{offset, offset + static_cast<ptrdiff_t>(run)};
  for (const Axis &axis : axes) {
    box.items *= axis.extent;
    (axis.stride < 0 ? range.begin : range.end) += axis.stride * static_cast<ptrdiff_t>(axis.extent - 1);
  }
  COHORT_ASSERT(box.items != 0);
  axes_.insert(axes_.end(), axes.begin(), axes.end());
  segments_.push_back(box);
  items_ += box.items;
  range_ = range_.joined(range);
}

void Layout::add_segment(const Layout &other, const Segment &segment) {
  segment.is_indexed() ? add_indices(segment.offset, other.indices(segment))
                       : add_segment(segment.offset, segment.run, other.axes(segment));
}

void Layout::add_items(std::span<const size_t> offsets) {
  pool::Vector<uint32_t> indices;
  while (!offsets.empty()) {
    size_t least = offsets[0];
    size_t greatest = least;
    size_t count = 1;
    for (; count < offsets.size(); ++count) {
      const size_t offset = offsets[count];
      if (std::max(greatest, offset) - std::min(least, offset) > UINT32_MAX) break;
      least = std::min(least, offset);
      greatest = std::max(greatest, offset);
    }
    indices.resize(count);
    for (size_t i = 0; i < count; ++i) indices[i] = static_cast<uint32_t>(offsets[i] - least);
    add_items(static_cast<ptrdiff_t>(least), indices);
    offsets = offsets.subspan(count);
  }
}

void Layout::add_items(ptrdiff_t base, std::span<const uint32_t> indices) {
  if (!indices.empty() && !add_if_box(base, indices)) add_runs_and_indices(base, indices, false);
}

void Layout::add_ascending_items(std::span<const uint32_t> indices) {
  if (indices.empty()) return;
  if (indices.back() - indices.front() == indices.size() - 1) return add_run(indices.front(), indices.size());
  if (!add_if_box(0, indices)) add_runs_and_indices(0, indices, true);
}

void Layout::add_runs_and_indices(ptrdiff_t base, std::span<const uint32_t> indices, bool ascend) {
  const auto follows = [&](size_t i) { return indices[i] == indices[i - 1] + uint64_t{1}; };
  size_t listed = 0;
  // A list that grew piece by piece would be copied again and again.
  if (indices_.empty()) indices_.reserve(indices.size());
  // Only every so many entries are probed, which still finds any run of twice the least length.
  for (size_t probe = 0; probe + least_run <= indices.size(); probe += least_run) {
    if (indices[probe + least_run - 1] - indices[probe] != least_run - 1) continue;
    size_t begin = probe;
    size_t end = probe + 1;
    while (end < indices.size() && follows(end)) ++end;
    if (end - probe < least_run) continue;
    while (begin > listed && follows(begin)) --begin;
    add_indices(base, indices.subspan(listed, begin - listed), ascend);
    add_run(base + indices[begin], end - begin);
    listed = end;
    probe = end - least_run;
  }
  add_indices(base, indices.subspan(listed), ascend);
  if (indices_.size() < indices_.capacity() / 4) indices_.shrink_to_fit();
}

// Finds one axis after another: the part of the list that is a box so far must repeat at a constant distance.
bool Layout::add_if_box(ptrdiff_t base, std::span<const uint32_t> indices) {
  const auto distance = [&](size_t to, size_t from) { return ptrdiff_t{indices[to]} - ptrdiff_t{indices[from]}; };
  std::array<Axis, most_axes> axes{};
  size_t count = 0;
  for (size_t period = 1; period < indices.size(); period *= axes[count++].extent) {
    const ptrdiff_t stride = distance(period, 0);
    size_t end = period + 1;
    while (end < indices.size() && distance(end, end - period) == stride) ++end;
    if (count == most_axes || end % period != 0 || indices.size() % end != 0) return false;
    axes[count] = {end / period, stride};
  }
  add_box(base + indices[0], {axes.data(), count});
  return true;
}

void Layout::add_indices(ptrdiff_t base, std::span<const uint32_t> indices, bool ascend) {
  if (indices.empty()) return;
  uint32_t least = indices.front();
  uint32_t greatest = indices.back();
  for (size_t i = 0; !ascend && i < indices.size(); ++i) {
    least = std::min(least, indices[i]);
    greatest = std::max(greatest, indices[i]);
  }
  const size_t first = indices_.size();
  indices_.insert(indices_.end(), indices.begin(), indices.end());
  if (!segments_.empty() && segments_.back().is_indexed() && segments_.back().offset == base) {
    segments_.back().items += indices.size();
  } else {
    segments_.push_back({base, indices.size(), 0, first, 0});
  }
  items_ += indices.size();
  range_ = range_.joined({base + least, base + greatest + 1});
}

}  // namespace cohort::layout
