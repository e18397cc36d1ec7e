// One side of a graph, with all its partners, in the form that the kernels of cohort_device.h read.
#pragma once

#include <span>
#include <vector>

#include "cohort_device.h"
#include "layout/layout.hpp"

namespace cohort::exchange {

// In host memory. Its size follows the layouts' segments and indices. Only where places repeat, and the boxes are too
// many or too tangled to be searched, does it have an entry for each item.
struct ItemTable {
  // Part i has the items of parts[i]. Unpacking needs `may_repeat` if some place is listed more than once.
  ItemTable(std::span<const layout::Layout *const> parts, bool may_repeat);

  uint64_t items = 0;
  // Each run's offset, position and length is a multiple of so many items.
  uint64_t grain = 1;
  std::vector<cohort_region_t> regions;
  std::vector<cohort_region_axis_t> axes;
  std::vector<uint32_t> indices;
  std::vector<uint32_t> overlaps;
  std::vector<uint64_t> chains;

 private:
  void add(const layout::Layout &layout, uint32_t part);
  uint64_t common_grain() const;
  bool find_overlaps();
  void find_chains(std::span<const layout::Layout *const> parts);
};

}  // namespace cohort::exchange
