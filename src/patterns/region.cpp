#include "patterns/region.hpp"

#include "support/text.hpp"

namespace cohort::patterns {

Region Region::none() {
  Region region{};
  region.first.fill(INT64_MAX);
  region.last.fill(INT64_MIN);
  return region;
}

uint64_t Region::volume() const {
  uint64_t items = 1;
  for (size_t axis = 0; axis < most_axes; ++axis) items *= extent(axis);
  return items;
}

Region Region::intersection(const Region &other) const {
  Region common;
  for (size_t axis = 0; axis < most_axes; ++axis) {
    common.first[axis] = std::max(first[axis], other.first[axis]);
    common.last[axis] = std::min(last[axis], other.last[axis]);
  }
  return common;
}

void Region::join(const Region &other) {
  for (size_t axis = 0; axis < most_axes; ++axis) {
    first[axis] = std::min(first[axis], other.first[axis]);
    last[axis] = std::max(last[axis], other.last[axis]);
  }
}

void subtract(Region whole, const Region &hole, pool::Vector<Region> &rest) {
  for (size_t axis = 0; axis < most_axes; ++axis) {
    if (whole.first[axis] < hole.first[axis]) {
      rest.emplace_back(whole).last[axis] = hole.first[axis] - 1;
      whole.first[axis] = hole.first[axis];
    }
    if (whole.last[axis] > hole.last[axis]) {
      rest.emplace_back(whole).first[axis] = hole.last[axis] + 1;
      whole.last[axis] = hole.last[axis];
    }
  }
}

// Halves the region, and keeps the lower half wherever the parts don't fill it. That leads to the first gap.
Point find_gap(Region whole, std::span<const Region> parts) {
  for (size_t axis = 0; axis < most_axes; ++axis) {
    while (whole.first[axis] != whole.last[axis]) {
      Region lower = whole;
      lower.last[axis] = whole.first[axis] + static_cast<int64_t>(whole.extent(axis) / 2 - 1);
      uint64_t filled = 0;
      for (const Region &part : parts) filled += part.overlaps(lower) ? part.intersection(lower).volume() : 0;
      if (filled < lower.volume()) {
        whole = lower;
      } else {
        whole.first[axis] = lower.last[axis] + 1;
      }
    }
  }
  return whole.first;
}

std::string item_name(size_t axes, const Point &item) {
  if (axes == 1) return concat("item ", item[0]);
  std::string text = "item (";
  for (size_t axis = 0; axis < axes; ++axis) text += concat(axis == 0 ? "" : ", ", item[axis]);
  return text + ")";
}

}  // namespace cohort::patterns
