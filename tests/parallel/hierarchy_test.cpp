// Groups of several levels. The driver gives the job its nodes, or its synthetic machine.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <numeric>

#include "tests/parallel/buffer.hpp"
#include "tests/parallel/process.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

constexpr size_t mebibyte = 1 << 20;

constexpr auto in_levels = [] {
  std::array<cohort_collective_t, COHORT_REDUCE_SCATTERV> all{};
  for (size_t i = 0; i < all.size(); ++i) all[i] = static_cast<cohort_collective_t>(COHORT_BARRIER + i);
  return all;
}();

size_t ranks() { return static_cast<size_t>(world_size()); }
bool is_blocked(cohort_collective_t collective) {
  return shape_of(collective).send.blocked || shape_of(collective).recv.blocked;
}

// All ranks, and in levels wherever the call allows it.
Group forced_group() {
  std::string list;
  for (const cohort_collective_t collective : in_levels) list.append(shape_of(collective).name) += ":hierarchical,";
  const Variable algorithms("COHORT_ALGORITHM", list.c_str());
  Group group;
  SUCCEEDS(group_from_environment(group));
  return group;
}

// Making a group is slow where many ranks share few cores, so the cases share these two.
cohort_group_t in_order() {
  static const Group group = forced_group();
  return group;
}

// The even ranks come first, which interleaves nodes and caches that were runs of ranks.
cohort_group_t shuffled() {
  static Group group;
  if (group == nullptr) SUCCEEDS(cohort_group_split(in_order(), 0, world_rank() % 2, nullptr, group.out()));
  return group;
}

size_t ranks_on_this_node() {
  std::array<char, 256> host{};
  expect_zero(gethostname(host.data(), host.size() - 1), "gethostname");
  const auto own = static_cast<int64_t>(std::hash<std::string>()(host.data()));
  return static_cast<size_t>(std::ranges::count(from_each(world(), own), own));
}

// Makes one call where `is_odd` and another elsewhere. A rank that only gives may learn of the trouble a call later.
void expect_mismatch(bool is_odd, const Call &odd, const Call &usual) {
  doing(odd.describe() + " against " + usual.describe());
  const Warnings silence;
  const Group group = forced_group();
  const Trial trial(is_odd ? odd : usual, group);
  cohort_result_t result = issue(trial.arguments(), group, nullptr);
  if (result == COHORT_SUCCESS) result = cohort_barrier(group, nullptr);
  FAILS(result, COHORT_ERR_MISMATCH, "call 1 ", " but ");
  SUCCEEDS(cohort_barrier(world(), nullptr));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(hierarchy, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(it_is_the_default_and_bounds_shared_memory) {
  const size_t on_node = ranks_on_this_node();
  BOOST_TEST(route_of(world()).algorithm == "hierarchical");
  BOOST_TEST(route_of(world()).transport == (on_node == ranks() ? "shm" : "mpi"));
  const size_t before = footprint().shared_bytes;
  in_order();
  const size_t mapped = footprint().shared_bytes - before;
  // A rank maps the memory of all ranks on each of its links.
  BOOST_TEST((mapped > 0 || on_node == 1));
  BOOST_TEST(mapped <= 4 * mebibyte * on_node);
}

BOOST_AUTO_TEST_CASE(random_calls) {
  const uint64_t seed = number_from_environment("TEST_SEED", 5000 * ranks());
  const size_t rounds = number_from_environment("TEST_ROUNDS", 400 / ranks());
  run_random_rounds(in_order(), seed, rounds, mebibyte / 2);
  run_random_rounds(shuffled(), seed + rounds, rounds, mebibyte / 2);
}

// The largest size has three segments or more on two rails, so that all stages run at once.
BOOST_AUTO_TEST_CASE(one_rail_many_rails_and_a_pipeline) {
  Dice dice(ranks());
  const size_t most_bytes = number_from_environment("TEST_BYTES", 5 * mebibyte / 2);
  for (const cohort_collective_t collective : in_levels) {
    const bool needs_order = collective == COHORT_SCAN || collective == COHORT_EXSCAN;
    if (!needs_order) BOOST_TEST(route_of(shuffled(), collective).algorithm == "hierarchical");
    for (const size_t bytes : {size_t{1000}, std::min(3 * mebibyte / 8, 2 * most_bytes / 3), most_bytes}) {
      const size_t count = bytes / sizeof(double) / (is_blocked(collective) ? ranks() : 1) + 1;
      Call call = plain_call(collective, count, ranks());
      for (size_t &each : call.counts) each = dice.one_in(4) ? 0 : dice.below(3 * count);
      // In place, two ranks swap blocks of one size.
      for (size_t i = 0; collective == COHORT_ALLTOALLV && i < call.counts.size(); ++i)
        call.counts[i] = call.counts[i % ranks() * ranks() + i / ranks()];
      for (const bool is_widened : {false, true}) {
        call.op = is_widened ? COHORT_AVG : COHORT_SUM;
        call.root = static_cast<int>(dice.below(ranks()));
        call.in_place.assign(ranks(), dice.one_in(2));
        run(call, !needs_order && dice.one_in(2) ? shuffled() : in_order());
      }
    }
  }
}

// Under the drop-in, a root that passes MPI_IN_PLACE may have its blocks in a constant table.
BOOST_AUTO_TEST_CASE(a_root_in_place_only_reads) {
  constexpr size_t count = 100;
  const size_t bytes = count * ranks() * sizeof(int32_t);
  void *const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  BOOST_TEST_REQUIRE(memory != MAP_FAILED);
  auto *const table = static_cast<int32_t *>(memory);
  std::iota(table, table + count * ranks(), 0);
  expect_zero(mprotect(memory, bytes, PROT_READ), "mprotect");
  const std::vector<size_t> counts(ranks(), count);
  for (cohort_group_t group : {in_order(), shuffled()}) {
    const int rank = cohort_rank(group);
    int32_t *const own = table + count * static_cast<size_t>(rank);
    for (const int root : {0, 1}) {
      std::vector<int32_t> got(3 * count, -1);
      const auto place = [&](size_t call, int32_t *at_root) { return rank == root ? at_root : &got[call * count]; };
      SUCCEEDS(cohort_scatter(table, place(0, own), count, COHORT_INT32, root, group, nullptr));
      SUCCEEDS(
          cohort_scatterv(table, counts.data(), nullptr, place(1, own), count, COHORT_INT32, root, group, nullptr));
      SUCCEEDS(cohort_broadcast(table, place(2, table), count, COHORT_INT32, root, group, nullptr));
      BOOST_TEST(std::equal(own, own + count, place(0, own)));
      BOOST_TEST(std::equal(own, own + count, place(1, own)));
      BOOST_TEST(std::equal(table, table + count, place(2, table)));
    }
  }
  munmap(memory, bytes);
}

// Rounding to bfloat16 anywhere on the way would lose ones.
BOOST_AUTO_TEST_CASE(small_floats_round_once) {
  const Buffer values(encode(COHORT_BFLOAT16, {world_rank() == 0 ? 256.0 : world_rank() % 2}));
  SUCCEEDS(cohort_allreduce(values.data(), values.data(), 1, COHORT_BFLOAT16, COHORT_SUM, in_order(), nullptr));
  const int ones = world_size() / 2;
  values.expect_bytes("the sum", encode(COHORT_BFLOAT16, {256.0 + ones}));
}

// On a large node, all ranks of one cache differ from the rest. On a small one, a leader does, and then its neighbour.
BOOST_AUTO_TEST_CASE(disagreement_within_a_node_is_found) {
  Group cache;
  SUCCEEDS(cohort_group_split_level(world(), COHORT_LEVEL_L3, nullptr, cache.out()));
  const bool is_first_cache = from_each(cache, world_rank())[0] == 0;
  std::vector<bool> choices{is_first_cache};
  if (ranks() <= 16) choices = {world_rank() == 0, is_first_cache && cohort_rank(cache) == 1};

  const Call small = plain_call(COHORT_ALLREDUCE, 1, ranks());
  const Call broadcast = plain_call(COHORT_BROADCAST, 1, ranks());
  Call from_afar = broadcast;
  from_afar.root = world_size() - 1;
  for (const bool is_odd : choices) {
    expect_mismatch(is_odd, plain_call(COHORT_ALLREDUCE, 40000, ranks()), small);
    expect_mismatch(is_odd, plain_call(COHORT_ALLTOALL, 1, ranks()), small);
    expect_mismatch(is_odd, from_afar, broadcast);
    expect_mismatch(is_odd, from_afar, plain_call(COHORT_REDUCE, 1, ranks()));
  }
}

BOOST_AUTO_TEST_SUITE_END()

// The first node has three ranks, of which only the last lies in the package of the fabric's NIC.
BOOST_AUTO_TEST_CASE(leaders_lie_near_their_nics, *boost::unit_test::disabled()) {
  const int expected = world_rank() == 0 ? 1 : 0;
  const Variable debug("COHORT_DEBUG", "1");
  const Warnings log;
  expect_usable(world());
  BOOST_TEST(log.count("nearest to a NIC: member 2 on the first") == expected);
  // A group that is made from it needn't look again. Here rank 2 is the first of its node.
  const Group reversed = group_of({2, 1, 0, 5, 4, 3});
  if (reversed != nullptr) expect_usable(reversed);
  BOOST_TEST(log.count("nearest to a NIC: member 0 on the first") == (world_rank() == 2 ? 1 : 0));
}
