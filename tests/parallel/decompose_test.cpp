// cohort_decompose, at any number of ranks and nodes.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <numeric>

#include "tests/parallel/blueprint.hpp"

using namespace cohort::test;

namespace {

struct Decomposition {
  Decomposition(const std::vector<size_t> &grid, const std::vector<int> &given) : shape(grid) {
    for (int rank = 0; rank < world_size(); ++rank) {
      parts = given;
      cohort_box_t &box = boxes.emplace_back(cohort_box_t{{}, {}, {7, 7}, 7});
      SUCCEEDS(cohort_decompose(static_cast<int>(shape.size()), shape.data(), parts.data(), rank, world(), &box));
    }
  }

  // The pairs of adjacent cells that lie in different sets of ranks.
  size_t faces_between(const std::vector<int64_t> &set_of) const {
    size_t faces = 0;
    for (size_t low = 0; low < boxes.size(); ++low) {
      for (size_t high = 0; high < boxes.size(); ++high) {
        if (set_of[low] == set_of[high]) continue;
        for (size_t across = 0; across < shape.size(); ++across) {
          size_t area = end(low, across) == boxes[high].start[across] ? 1 : 0;
          for (size_t axis = 0; axis < shape.size(); ++axis) area *= axis == across ? 1 : overlap(low, high, axis);
          faces += area;
        }
      }
    }
    return faces;
  }

  int64_t end(size_t rank, size_t axis) const {
    return boxes[rank].start[axis] + static_cast<int64_t>(boxes[rank].shape[axis]);
  }
  size_t overlap(size_t one, size_t other, size_t axis) const {
    const int64_t begin = std::max(boxes[one].start[axis], boxes[other].start[axis]);
    return static_cast<size_t>(std::max(std::min(end(one, axis), end(other, axis)), begin) - begin);
  }

  void expect_an_even_cover() const {
    BOOST_TEST(std::reduce(parts.begin(), parts.end(), 1, std::multiplies()) == world_size());
    size_t cells = 0;
    for (size_t rank = 0; rank < boxes.size(); ++rank) {
      const cohort_box_t &box = boxes[rank];
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        BOOST_TEST(box.shape[axis] - shape[axis] / static_cast<size_t>(parts[axis]) <= 1U);
        BOOST_TEST((box.start[axis] >= 0 && end(rank, axis) <= static_cast<int64_t>(shape[axis])));
        BOOST_TEST((box.strides[axis] == 0 && box.offset == 0));
      }
      for (size_t other = 0; other <= rank; ++other) {
        size_t shared = 1;
        for (size_t axis = 0; axis < shape.size(); ++axis) shared *= overlap(rank, other, axis);
        BOOST_TEST((shared == 0 || other == rank));
        cells += shared;
      }
    }
    BOOST_TEST(cells == std::reduce(shape.begin(), shape.end(), size_t{1}, std::multiplies()));
  }

  void expect_the_same_on_all_ranks() const {
    int64_t digest = 0;
    for (size_t rank = 0; rank < boxes.size(); ++rank) {
      for (size_t axis = 0; axis < shape.size(); ++axis)
        digest = (digest * 1009 + boxes[rank].start[axis] * 31 + end(rank, axis) + parts[axis]) % 1000000007;
    }
    BOOST_TEST(std::ranges::count(from_each(world(), digest), digest) == world_size());
  }

  std::vector<size_t> shape;
  std::vector<int> parts;
  std::vector<cohort_box_t> boxes;
};

// For each rank, the lowest rank of its node.
std::vector<int64_t> nodes() {
  Group node;
  SUCCEEDS(cohort_group_split_level(world(), COHORT_LEVEL_NODE, nullptr, node.out()));
  return from_each(world(), from_each(node, world_rank())[0]);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(decompose)

BOOST_AUTO_TEST_CASE(random_grids_are_covered_once_and_evenly) {
  Dice dice(number_from_environment("TEST_SEED", 1));
  for (int round = 0; round < 100; ++round) {
    std::vector<size_t> shape(1 + dice.below(dice.one_in(4) ? COHORT_BOX_AXES : 3));
    for (size_t &extent : shape) extent = dice.below(dice.one_in(3) ? 4 : 100);
    std::vector<int> given(shape.size());
    const int factor = 1 + static_cast<int>(dice.below(4));
    if (shape.size() > 1 && world_size() % factor == 0 && dice.one_in(2)) given[dice.below(shape.size())] = factor;
    const Decomposition chosen(shape, given);
    chosen.expect_an_even_cover();
    chosen.expect_the_same_on_all_ranks();
    for (size_t axis = 0; axis < shape.size(); ++axis)
      BOOST_TEST((given[axis] == 0 || given[axis] == chosen.parts[axis]));
    Decomposition(shape, chosen.parts).expect_an_even_cover();
  }
}

BOOST_AUTO_TEST_CASE(a_long_grid_is_cut_across_its_length) {
  BOOST_TEST(Decomposition({10, 100000, 10}, {0, 0, 0}).parts == (std::vector{1, world_size(), 1}));
  if (world_size() == 8) BOOST_TEST(Decomposition({64, 64, 64}, {0, 0, 0}).parts == (std::vector{2, 2, 2}));
}

// However the ranks are dealt to them, nodes of even sizes meet only at cuts across the grid's length.
BOOST_AUTO_TEST_CASE(the_blocks_of_a_node_lie_together) {
  const std::vector<int64_t> node_of = nodes();
  size_t cuts = 0;
  for (size_t rank = 1; rank < node_of.size(); ++rank) cuts += node_of[rank] == static_cast<int64_t>(rank) ? 1 : 0;
  BOOST_TEST(Decomposition({840}, {0}).faces_between(node_of) == cuts);
  if (std::ranges::any_of(node_of, [&](int64_t node) { return std::ranges::count(node_of, node) % 2 != 0; })) return;
  BOOST_TEST(Decomposition({10, 840}, {2, 0}).faces_between(node_of) == 10 * cuts);
  BOOST_TEST(Decomposition({840, 10}, {0, 2}).faces_between(node_of) == 10 * cuts);
}

BOOST_AUTO_TEST_CASE(bad_arguments) {
  const int size = world_size();
  const std::array<size_t, 9> shape{8, 8};
  std::array<int, 9> parts{};
  cohort_box_t box{};
  FAILS(cohort_decompose(0, shape.data(), parts.data(), 0, world(), &box), COHORT_ERR_ARGUMENT, "axes");
  FAILS(cohort_decompose(9, shape.data(), parts.data(), 0, world(), &box), COHORT_ERR_ARGUMENT, "axes");
  FAILS(cohort_decompose(2, nullptr, parts.data(), 0, world(), &box), COHORT_ERR_ARGUMENT, "shape");
  FAILS(cohort_decompose(2, shape.data(), parts.data(), 0, world(), nullptr), COHORT_ERR_ARGUMENT, "box");
  FAILS(cohort_decompose(2, shape.data(), parts.data(), 0, nullptr, &box), COHORT_ERR_STATE, "NULL");
  for (const int rank : {-1, size})
    FAILS(cohort_decompose(2, shape.data(), parts.data(), rank, world(), &box), COHORT_ERR_ARGUMENT, "rank");
  for (const std::array given : {std::array{size + 1, 0}, {size, 2}, {-1, 0}, {1 << 16, 1 << 16}}) {
    std::array copy = given;
    FAILS(cohort_decompose(2, shape.data(), copy.data(), 0, world(), &box), COHORT_ERR_ARGUMENT, "parts");
    BOOST_TEST((copy == given));
  }
}

BOOST_AUTO_TEST_SUITE_END()
