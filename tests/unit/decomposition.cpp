// cohort_decompose's choice, on made-up clusters. `unit --run_test=decomposition --log_level=message` prints the bytes
// that cross nodes.
#include "patterns/decomposition.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <map>
#include <numeric>
#include <random>

#include "support/error.hpp"

using namespace cohort;
using namespace cohort::patterns;

namespace {

using Shape = std::vector<size_t>;
using Nodes = std::vector<uint64_t>;

// Consecutive ranks fill each node.
Nodes filled(size_t ranks, size_t per_node) {
  Nodes nodes(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) nodes[rank] = rank / per_node;
  return nodes;
}

// As with `mpirun --map-by node`.
Nodes round_robin(size_t ranks, size_t node_count) {
  Nodes nodes(ranks);
  for (size_t rank = 0; rank < ranks; ++rank) nodes[rank] = rank % node_count;
  return nodes;
}

BlockGrid request(const Shape &shape, std::vector<int> parts, size_t ranks) {
  parts.resize(shape.size());
  return BlockGrid::checked(static_cast<int>(shape.size()), shape.data(), parts.data(), static_cast<int>(ranks));
}

Decomposition cut(const Shape &shape, const Nodes &nodes, const std::vector<int> &parts = {}) {
  return decompose(request(shape, parts, nodes.size()), nodes);
}

Decomposition row_major(const Shape &shape, const std::vector<int> &parts, size_t ranks) {
  Decomposition plain{request(shape, parts, ranks), std::vector<int>(ranks)};
  std::iota(plain.blocks.begin(), plain.blocks.end(), 0);
  return plain;
}

std::vector<int> parts_of(const Decomposition &decomposition, size_t axes) {
  return {decomposition.grid.parts.begin(), decomposition.grid.parts.begin() + static_cast<ptrdiff_t>(axes)};
}

size_t volume_of(const cohort_box_t &box, size_t axes) {
  return std::accumulate(box.shape, box.shape + axes, size_t{1}, std::multiplies());
}

// Of one halo of doubles, one layer wide, with faces only and no wrapping, both ways. It reads only the ranks' boxes.
size_t bytes_between(const Decomposition &decomposition, size_t axes, const Nodes &nodes) {
  using Corner = std::array<int64_t, COHORT_BOX_AXES>;
  std::map<Corner, size_t> rank_at;
  for (size_t rank = 0; rank < nodes.size(); ++rank) {
    const cohort_box_t box = decomposition.box_of(static_cast<int>(rank), static_cast<int>(axes));
    if (volume_of(box, axes) != 0) rank_at[std::to_array(box.start)] = rank;
  }
  size_t items = 0;
  for (const auto &[corner, rank] : rank_at) {
    const cohort_box_t box = decomposition.box_of(static_cast<int>(rank), static_cast<int>(axes));
    for (size_t axis = 0; axis < axes; ++axis) {
      Corner next = corner;
      next[axis] += static_cast<int64_t>(box.shape[axis]);
      const auto neighbour = rank_at.find(next);
      if (neighbour != rank_at.end() && nodes[neighbour->second] != nodes[rank])
        items += volume_of(box, axes) / box.shape[axis];
    }
  }
  return 2 * sizeof(double) * items;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(decomposition)

BOOST_AUTO_TEST_CASE(fewer_bytes_cross_nodes_than_in_the_order_of_dims_create) {
  struct Cluster {
    const char *name;
    Nodes nodes;
    Shape shape;
    std::vector<int> dims;  // from Open MPI 4.1's MPI_Dims_create
    double least_gain;
  };
  const Shape cube{1024, 1024, 1024};
  for (const Cluster &cluster : {
           Cluster{"8 nodes of 64", filled(512, 64), cube, {8, 8, 8}, 2.3},
           Cluster{"64 nodes of 48", filled(3072, 48), cube, {16, 16, 12}, 1.9},
           Cluster{"13 nodes of 32", filled(416, 32), cube, {13, 8, 4}, 2},
           Cluster{"10 nodes of 48 and one of 20", filled(500, 48), cube, {10, 10, 5}, 2},
           Cluster{"8 nodes of 64, ranks dealt in turn", round_robin(512, 8), cube, {8, 8, 8}, 2.3},
           Cluster{"8 nodes of 64, 256 x 256 x 8192", filled(512, 64), {256, 256, 8192}, {8, 8, 8}, 30},
           Cluster{"16 nodes of 64, 16384 x 16384", filled(1024, 64), {16384, 16384}, {32, 32}, 2.4},
           Cluster{"2 nodes of 4", filled(8, 4), cube, {2, 2, 2}, 1},
       }) {
    const size_t axes = cluster.shape.size();
    const size_t ours = bytes_between(cut(cluster.shape, cluster.nodes), axes, cluster.nodes);
    const size_t plain =
        bytes_between(row_major(cluster.shape, cluster.dims, cluster.nodes.size()), axes, cluster.nodes);
    BOOST_TEST_MESSAGE(cluster.name << ": " << ours << " bytes, and " << plain << " by MPI_Dims_create");
    BOOST_TEST(static_cast<double>(ours) * cluster.least_gain <= static_cast<double>(plain), cluster.name);
  }
}

BOOST_AUTO_TEST_CASE(one_node_gets_the_least_faces_between_ranks) {
  using Parts = std::vector<int>;
  BOOST_TEST(parts_of(cut({64, 64, 64}, filled(2, 2)), 3) == (Parts{2, 1, 1}));
  BOOST_TEST(parts_of(cut({64, 64, 64}, filled(12, 12)), 3) == (Parts{3, 2, 2}));
  BOOST_TEST(parts_of(cut({10, 1000}, filled(8, 8)), 2) == (Parts{1, 8}));
  BOOST_TEST(parts_of(cut({64, 64, 64}, filled(12, 12), {0, 0, 1}), 3) == (Parts{4, 3, 1}));
  // Fewer faces don't make up for an idle rank.
  BOOST_TEST(parts_of(cut({2, 3}, filled(6, 6)), 2) == (Parts{2, 3}));
  BOOST_TEST(cut({64, 64}, filled(6, 6)).blocks == (Parts{0, 1, 2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(random_clusters_are_tiled_and_never_worse_than_plain_order) {
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    Shape shape(1 + random() % 4);
    for (size_t &extent : shape) extent = round % 10 == 0 ? random() % 4 : 1 + random() % 40;
    Nodes nodes = filled(1 + random() % 36, 1 + random() % 8);
    if (round % 2 == 0) std::ranges::shuffle(nodes, random);
    BOOST_TEST_CONTEXT("round " << round) {
      const Decomposition chosen = cut(shape, nodes);
      const Decomposition plain = row_major(shape, parts_of(chosen, shape.size()), nodes.size());
      BOOST_TEST(std::ranges::is_permutation(chosen.blocks, plain.blocks));
      BOOST_TEST(bytes_between(chosen, shape.size(), nodes) <= bytes_between(plain, shape.size(), nodes));
      BOOST_TEST(cut(shape, nodes, parts_of(chosen, shape.size())).blocks == chosen.blocks);

      size_t items = 0;
      for (int rank = 0; rank < static_cast<int>(nodes.size()); ++rank) {
        const cohort_box_t box = chosen.box_of(rank, static_cast<int>(shape.size()));
        items += volume_of(box, shape.size());
        for (size_t axis = 0; axis < shape.size(); ++axis)
          BOOST_REQUIRE(box.shape[axis] - shape[axis] / static_cast<size_t>(chosen.grid.parts[axis]) <= 1);
      }
      BOOST_TEST(items == std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies()));
    }
  }
}

BOOST_AUTO_TEST_CASE(parts_must_suit_the_ranks) {
  for (const std::vector<int> &parts : {std::vector{5, 0}, {2, 3}, {-1, 0}, {INT32_MAX, INT32_MAX}})
    BOOST_CHECK_THROW(request({8, 8}, parts, 12), Error);
}

BOOST_AUTO_TEST_SUITE_END()
