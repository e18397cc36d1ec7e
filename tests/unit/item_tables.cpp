// The tables that the GPU's kernels read: their size, and how they tell of places that repeat.
#include <boost/test/unit_test.hpp>

#include "exchange/gpu/item_table.hpp"

namespace {

using cohort::exchange::ItemTable;
using cohort::layout::Axis;
using cohort::layout::Layout;

Layout box(ptrdiff_t offset, const std::vector<Axis> &axes) {
  Layout layout;
  layout.add_box(offset, axes);
  return layout;
}

ItemTable table_of(const std::vector<Layout> &layouts, bool may_repeat) {
  std::vector<const Layout *> parts;
  parts.reserve(layouts.size());
  for (const Layout &layout : layouts) parts.push_back(&layout);
  return {parts, may_repeat};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(item_tables)

// A list of its items would not fit in memory.
BOOST_AUTO_TEST_CASE(a_halo_is_folded_by_its_boxes) {
  constexpr size_t side = 100000;
  constexpr auto row = static_cast<ptrdiff_t>(side);
  std::vector<Layout> parts;
  for (int neighbour = 0; neighbour < 27; ++neighbour) {
    if (neighbour == 13) continue;
    std::vector<Axis> axes;
    ptrdiff_t offset = 0;
    for (ptrdiff_t stride = 1, rest = neighbour; axes.size() < 3; stride *= row, rest /= 3) {
      axes.push_back({rest % 3 == 1 ? side : 2, stride});
      offset += rest % 3 == 2 ? (row - 2) * stride : 0;
    }
    parts.push_back(box(offset, axes));
  }
  const ItemTable table = table_of(parts, true);
  BOOST_TEST(table.regions.size() == 26U);
  BOOST_TEST((table.chains.empty() && table.indices.empty()));
  BOOST_TEST((table.overlaps.size() > 26U && table.overlaps.size() < size_t{26} * 26));
  BOOST_TEST(table.grain == 1U);
  BOOST_TEST(table_of(parts, false).grain == 2U);
}

BOOST_AUTO_TEST_CASE(boxes_that_lie_apart_need_no_search) {
  const ItemTable table = table_of({box(0, {{4, 1}, {3, 8}}), box(24, {{12, 1}})}, true);
  BOOST_TEST((table.overlaps.empty() && table.chains.empty()));
  BOOST_TEST(table.grain == 4U);
}

BOOST_AUTO_TEST_CASE(a_box_that_runs_backwards_is_turned_round) {
  const ItemTable table = table_of({box(12, {{3, -5}, {2, 1}}), box(3, {{1, 1}})}, true);
  BOOST_TEST(table.overlaps == (std::vector<uint32_t>{0, 1, 0, 1}));
  BOOST_TEST((table.regions[0].offset == 2 && table.regions[0].position == 2));
  BOOST_TEST((table.axes[0].array_stride == 1 && table.axes[0].packed_stride == 3));
  BOOST_TEST((table.axes[1].array_stride == 5 && table.axes[1].packed_stride == -1));
}

BOOST_AUTO_TEST_CASE(lists_and_tangled_boxes_get_chains) {
  constexpr uint64_t follows = COHORT_CHAIN_FOLLOWS;
  Layout list;
  list.add_items(std::vector<size_t>{7, 2, 7, 9, 1});
  BOOST_TEST(table_of({list, box(7, {{1, 1}})}, true).chains ==
             (std::vector<uint64_t>{2, 0, follows | 5, 0, 0, follows}));
  BOOST_TEST(table_of({box(0, {{2, 1}, {2, 1}})}, true).chains == (std::vector<uint64_t>{0, 2, follows, 0}));

  const ItemTable crowded = table_of(std::vector(200, box(5, {{1, 1}})), true);
  BOOST_TEST((crowded.overlaps.empty() && crowded.chains.size() == 200U));
}

BOOST_AUTO_TEST_SUITE_END()
