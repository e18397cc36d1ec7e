// Some of an array's items, in the order in which they are packed: runs, strided boxes and lists of indices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "support/pool.hpp"

namespace cohort::layout {

inline constexpr size_t most_axes = 16;

struct Axis {
  size_t extent;
  ptrdiff_t stride;

  bool operator==(const Axis &) const = default;
  // Whether the two can be one axis.
  bool is_continued_by(const Axis &slower) const {
    return static_cast<size_t>(slower.stride) == static_cast<size_t>(stride) * extent;
  }
};

// A box is a run of adjacent items, repeated along each of its axes, the first axis fastest. A plain run has no axes.
struct Segment {
  ptrdiff_t offset;  // of a box's first item, or from which the indices count
  size_t items;
  size_t run;    // 0 in a list of indices
  size_t first;  // of its axes, or of its indices
  size_t axis_count;

  bool is_indexed() const { return run == 0; }
  bool is_run() const { return run == items; }
};

// The items from `begin` up to `end`.
struct Range {
  ptrdiff_t begin = 0;
  ptrdiff_t end = 0;

  bool is_empty() const { return begin == end; }
  Range joined(Range other) const;
  Range common(Range other) const;
};

// Offsets and strides count items, whose size comes with each use. An item may be listed more than once.
class Layout {
 public:
  // Each appends, and keeps the items in the simplest form that it finds. Axes come fastest first.
  void add_run(ptrdiff_t offset, size_t items);
  void add_box(ptrdiff_t offset, std::span<const Axis> axes);
  void add_items(std::span<const size_t> offsets);
  // The same for offsets that count from `base`, and lie below 2^32.
  void add_items(ptrdiff_t base, std::span<const uint32_t> indices);
  // The same in fewer passes, for indices that each exceed the one before.
  void add_ascending_items(std::span<const uint32_t> indices);

  // Appends one segment of exactly this shape, which must not be empty. A copy between two layouts is fastest where
  // their segments have the same shapes.
  void add_segment(ptrdiff_t offset, size_t run, std::span<const Axis> axes);
  void add_segment(const Layout &other, const Segment &segment);

  size_t items() const { return items_; }
  bool is_empty() const { return items_ == 0; }
  bool is_run() const { return segments_.size() == 1 && segments_[0].is_run(); }
  // Holds all of its items.
  Range range() const { return range_; }

  std::span<const Segment> segments() const { return segments_; }
  std::span<const Axis> axes(const Segment &box) const { return {axes_.data() + box.first, box.axis_count}; }
  std::span<const uint32_t> indices(const Segment &list) const { return {indices_.data() + list.first, list.items}; }

  // Calls visit(offset, items) for each run of adjacent items, in order.
  template <class Visit>
  void for_each_run(Visit visit) const {
    for (const Segment &segment : segments_) for_each_run(segment, visit);
  }
  template <class Visit>
  void for_each_run(const Segment &segment, Visit &&visit) const {
    if (!segment.is_indexed()) return walk(segment.offset, segment.run, axes(segment), visit);
    for (const uint32_t index : indices(segment)) visit(segment.offset + static_cast<ptrdiff_t>(index), size_t{1});
  }

 private:
  template <class Visit>
  static void walk(ptrdiff_t offset, size_t run, std::span<const Axis> axes, Visit &visit) {
    if (axes.empty()) return visit(offset, run);
    const Axis slowest = axes.back();
    for (size_t i = 0; i < slowest.extent; ++i)
      walk(offset + static_cast<ptrdiff_t>(i) * slowest.stride, run, axes.first(axes.size() - 1), visit);
  }
  bool add_if_box(ptrdiff_t base, std::span<const uint32_t> indices);
  void add_runs_and_indices(ptrdiff_t base, std::span<const uint32_t> indices, bool ascend);
  void add_indices(ptrdiff_t base, std::span<const uint32_t> indices, bool ascend = false);

  pool::Vector<Segment> segments_;
  pool::Vector<Axis> axes_;
  pool::Vector<uint32_t> indices_;
  size_t items_ = 0;
  Range range_;
};

}  // namespace cohort::layout
