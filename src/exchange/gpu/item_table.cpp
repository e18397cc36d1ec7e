#include "exchange/gpu/item_table.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace cohort::exchange {
namespace {

// Each thread of the folding kernel searches this many boxes at worst. A halo that reaches two blocks far along three
// axes has 124.
constexpr size_t most_overlaps = 128;

// Has the box go through its items from the lowest address to the highest. Returns the offset past the last, or
// nothing if no order of its axes does that.
std::optional<int64_t> sort_by_address(cohort_region_t &box, std::span<cohort_region_axis_t> axes) {
  for (cohort_region_axis_t &axis : axes) {
    if (axis.array_stride >= 0) continue;
    const auto last = static_cast<int64_t>(axis.extent - 1);
    box.offset += last * std::exchange(axis.array_stride, -axis.array_stride);
    box.position += last * std::exchange(axis.packed_stride, -axis.packed_stride);
  }
  std::ranges::sort(axes, {}, &cohort_region_axis_t::array_stride);
  int64_t reach = 0;
  for (const cohort_region_axis_t &axis : axes) {
    if (axis.array_stride <= reach) return std::nullopt;
    reach += static_cast<int64_t>(axis.extent - 1) * axis.array_stride;
  }
  return box.offset + reach + 1;
}

}  // namespace

ItemTable::ItemTable(std::span<const layout::Layout *const> parts, bool may_repeat) {
  for (size_t part = 0; part < parts.size(); ++part) add(*parts[part], static_cast<uint32_t>(part));
  if (may_repeat && !find_overlaps()) find_chains(parts);
  if (indices.empty() && overlaps.empty() && chains.empty()) grain = common_grain();
}

void ItemTable::add(const layout::Layout &layout, uint32_t part) {
  int64_t position = 0;
  for (const layout::Segment &segment : layout.segments()) {
    cohort_region_t region{items, segment.offset, position, indices.size(), 0, part, 0, 0};
    if (segment.is_indexed()) {
      const std::span list = layout.indices(segment);
      indices.insert(indices.end(), list.begin(), list.end());
    } else {
      region.first = axes.size();
      // Each axis costs a thread a division, so a run of one item gets none.
      if (segment.run != 1 || segment.items == 1) axes.push_back({segment.run, 1, 1});
      auto packed_stride = static_cast<int64_t>(segment.run);
      for (const layout::Axis &axis : layout.axes(segment)) {
        if (axis.extent != 1) axes.push_back({axis.extent, axis.stride, packed_stride});
        packed_stride *= static_cast<int64_t>(axis.extent);
      }
      region.axis_count = static_cast<uint32_t>(axes.size() - region.first);
    }
    regions.push_back(region);
    items += segment.items;
    position += static_cast<int64_t>(segment.items);
  }
}

// Positions are sums of runs, and so need no look.
uint64_t ItemTable::common_grain() const {
  int64_t common = 0;
  for (const cohort_region_t &box : regions) {
    const cohort_region_axis_t &run = axes[box.first];
    if (run.array_stride != 1) return 1;
    common = std::gcd(common, std::gcd(box.offset, static_cast<int64_t>(run.extent)));
    for (uint32_t a = 1; a < box.axis_count; ++a) common = std::gcd(common, axes[box.first + a].array_stride);
  }
  return static_cast<uint64_t>(std::max<int64_t>(common, 1));
}

// Two boxes may share a place if their ranges of addresses meet. Changes nothing unless it succeeds.
bool ItemTable::find_overlaps() {
  if (!indices.empty() || regions.size() > UINT32_MAX / most_overlaps) return false;
  std::vector<cohort_region_t> boxes = regions;
  std::vector<cohort_region_axis_t> sorted_axes = axes;
  std::vector<int64_t> ends;
  for (cohort_region_t &box : boxes) {
    const std::optional<int64_t> end = sort_by_address(box, std::span(sorted_axes).subspan(box.first, box.axis_count));
    if (!end) return false;
    ends.push_back(*end);
  }

  std::vector<uint32_t> by_address(boxes.size());
  std::iota(by_address.begin(), by_address.end(), 0);
  std::ranges::sort(by_address, {}, [&](uint32_t box) { return boxes[box].offset; });
  std::vector<std::pair<uint32_t, uint32_t>> pairs;
  for (auto box = by_address.begin(); box != by_address.end(); ++box) {
    for (auto other = box; other != by_address.end() && boxes[*other].offset < ends[*box]; ++other) {
      pairs.emplace_back(*box, *other);
      if (other != box) pairs.emplace_back(*other, *box);
      if (++boxes[*box].overlap_count > most_overlaps) return false;
      if (other != box && ++boxes[*other].overlap_count > most_overlaps) return false;
    }
  }
  if (pairs.size() == boxes.size()) return true;

  std::ranges::sort(pairs);
  for (const auto &[box, other] : pairs) overlaps.push_back(other);
  uint32_t first = 0;
  for (cohort_region_t &box : boxes) box.first_overlap = std::exchange(first, first + box.overlap_count);
  regions = std::move(boxes);
  axes = std::move(sorted_axes);
  return true;
}

void ItemTable::find_chains(std::span<const layout::Layout *const> parts) {
  std::vector<std::pair<ptrdiff_t, uint64_t>> by_place;
  by_place.reserve(items);
  for (const layout::Layout *part : parts) {
    part->for_each_run([&](ptrdiff_t offset, size_t length) {
      for (size_t i = 0; i < length; ++i) by_place.emplace_back(offset + static_cast<ptrdiff_t>(i), by_place.size());
    });
  }
  std::ranges::sort(by_place);
  for (size_t i = 1; i < by_place.size(); ++i) {
    if (by_place[i].first != by_place[i - 1].first) continue;
    chains.resize(items);
    chains[by_place[i - 1].second] |= by_place[i].second;
    chains[by_place[i].second] |= COHORT_CHAIN_FOLLOWS;
  }
}

}  // namespace cohort::exchange
