// What only plans do, at any number of ranks.
#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

BOOST_AUTO_TEST_SUITE(plans)

BOOST_FIXTURE_TEST_CASE(plans_overlap_and_read_their_buffers_afresh, BatchRing) {
  const size_t count = 50000;  // more than a ring in shared memory holds
  std::vector<int> out(count);
  std::vector<int> in(count);
  int small_out = 0;
  int small_in = 0;
  int total = 0;
  begin();
  shift(out.data(), in.data(), count);
  const Plan large(group);
  begin();
  shift(&small_out, &small_in);
  sum(&small_out, &total);
  const Plan small(group);

  for (int round = 0; round < 12; ++round) {
    std::iota(out.begin(), out.end(), rank + round);
    small_out = 100 * round + rank;
    const int own = -rank;
    int own_in = 0;
    std::array<cohort_request_t, 3> requests{};
    const bool large_first = (rank + round) % 2 == 0;
    SUCCEEDS(cohort_plan_start(large_first ? large : small, &requests[0]));
    SUCCEEDS(cohort_recv(&own_in, 1, COHORT_INT32, COHORT_ANY_RANK, COHORT_ANY_TAG, nullptr, group, &requests[1]));
    SUCCEEDS(cohort_plan_start(large_first ? small : large, &requests[2]));
    SUCCEEDS(cohort_send(&own, 1, COHORT_INT32, next, 0, group, nullptr));
    SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));

    std::iota(out.begin(), out.end(), previous + round);
    BOOST_TEST((in == out));
    BOOST_TEST(small_in == 100 * round + previous);
    BOOST_TEST(total == 100 * round * size + size * (size - 1) / 2);
    BOOST_TEST(own_in == -previous);
  }
}

// A few small messages are copied one by one, and more are swept as a box or a list.
BOOST_FIXTURE_TEST_CASE(small_messages_down_a_column, BatchRing) {
  for (const size_t rows : {2, 8, 9, 256}) {
    for (const bool are_even : {true, false}) {
      std::vector<int> grid(9 * rows);
      std::iota(grid.begin(), grid.end(), 10000 * rank);
      std::vector<int> result = grid;
      begin();
      for (size_t row = 0; row < rows; ++row) {
        const size_t first = 9 * row + (are_even ? 0 : row * row % 3);
        const size_t count = are_even ? 2 : 1 + row % 2;
        shift(&grid[first], &grid[first + 4], count);
        std::iota(&result[first + 4], &result[first + 4 + count], 10000 * previous + static_cast<int>(first));
      }
      end(group, as_plan);
      BOOST_TEST((grid == result));
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_sender_may_run_ahead_and_leave, BatchRing) {
  int value = 0;
  begin();
  if (rank == 0) SUCCEEDS(cohort_send(&value, 1, COHORT_INT32, size > 1 ? 1 : COHORT_NO_RANK, 0, group, nullptr));
  if (rank == 1) SUCCEEDS(cohort_recv(&value, 1, COHORT_INT32, 0, 0, nullptr, group, nullptr));
  const Plan plan(group);
  for (int round = 0; round < 200 && rank < 2; ++round) {
    value = rank == 0 ? round : -1;
    SUCCEEDS(cohort_plan_start(plan, nullptr));
    BOOST_TEST(value == round);
  }
}

BOOST_FIXTURE_TEST_CASE(plans_on_a_node_take_no_mapping_or_file_of_their_own, BatchRing) {
  if (!shares_memory()) return;
  std::vector<char> out(size_t{8} << 20);
  std::vector<char> in(out.size());
  const Footprint before = footprint();
  {
    begin();
    shift(out.data(), in.data(), out.size());
    const Plan plan(group);
    const Footprint during = footprint();
    BOOST_TEST(during.shared_bytes == before.shared_bytes);
    BOOST_TEST(during.descriptors == before.descriptors);
  }
  BOOST_TEST(footprint().shared_bytes == before.shared_bytes);
  if (size != 2) return;

  std::deque<Plan> plans;
  while (plans.size() < 150) {
    begin();
    shift(out.data(), in.data(), 40000);
    plans.emplace_back(group);
  }
  BOOST_TEST(footprint().shared_bytes == before.shared_bytes);
  out[39999] = static_cast<char>(1 + rank);
  SUCCEEDS(cohort_plan_start(plans.back(), nullptr));
  BOOST_TEST(in[39999] == 1 + previous);
}

BOOST_FIXTURE_TEST_CASE(a_bad_plan_fails_on_all_ranks, BatchRing) {
  const int last = size - 1;
  std::array values{1, 2, 3};
  begin();
  shift(&values[0], &values[1], 1, 77);
  if (rank == last) SUCCEEDS(cohort_send(&values[0], 1, COHORT_INT32, 0, 77, group, nullptr));
  expect_no_plan(COHORT_ERR_ARGUMENT,
                 "with tag 77, rank " + std::to_string(last) + " sends 2 to rank 0, which receives 1");

  begin();
  if (rank == 0) SUCCEEDS(cohort_recv(&values[0], 1, COHORT_INT32, last, COHORT_MAX_TAG, nullptr, group, nullptr));
  expect_no_plan(COHORT_ERR_ARGUMENT, "sends 0 to rank 0, which receives 1");

  for (const auto &[from, tag] : {std::pair(COHORT_ANY_RANK, 0), std::pair(0, COHORT_ANY_TAG)}) {
    begin();
    if (rank == last) SUCCEEDS(cohort_recv(&values[0], 1, COHORT_INT32, from, tag, nullptr, group, nullptr));
    expect_no_plan(COHORT_ERR_ARGUMENT, "must name its source and tag");
  }

  begin();
  if (rank == 0) SUCCEEDS(cohort_send(&values[0], 2, COHORT_INT32, last, 0, group, nullptr));
  if (rank == last) SUCCEEDS(cohort_recv(&values[2], 1, COHORT_INT32, 0, 0, nullptr, group, nullptr));
  expect_no_plan(COHORT_ERR_TRUNCATED, "sends 8 bytes");

  begin();
  cohort_allreduce(&values[0], &values[1], 1, COHORT_INT32, rank == last ? 0 : COHORT_SUM, group, nullptr);
  expect_no_plan(COHORT_ERR_ARGUMENT, "cohort_allreduce");

  cohort_plan_t plan = nullptr;
  begin();
  FAILS(cohort_batch_end_plan(group, rank == last ? nullptr : &plan), COHORT_ERR_ARGUMENT, "plan is NULL");
  BOOST_TEST((values == std::array{1, 2, 3}));
}

BOOST_FIXTURE_TEST_CASE(a_pending_plan_is_neither_started_nor_destroyed, BatchRing) {
  if (size == 1) return;
  int in = -1;
  cohort_plan_t plan = nullptr;
  cohort_request_t request = nullptr;
  begin();
  shift(&rank, &in);
  SUCCEEDS(cohort_batch_end_plan(group, &plan));
  if (rank == 0) {
    SUCCEEDS(cohort_plan_start(plan, &request));
    FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_STATE, "pending");
    FAILS(cohort_plan_destroy(&plan), COHORT_ERR_STATE, "pending");
  }
  expect_usable(group);
  SUCCEEDS(rank == 0 ? cohort_wait(&request) : cohort_plan_start(plan, nullptr));
  BOOST_TEST(in == previous);
  SUCCEEDS(cohort_plan_destroy(&plan));
  BOOST_TEST(plan == nullptr);
  SUCCEEDS(cohort_plan_destroy(&plan));
}

BOOST_AUTO_TEST_CASE(a_group_may_end_before_its_plan_or_its_batch) {
  int in = 0;
  auto ring = std::make_unique<BatchRing>();
  ring->begin();
  ring->shift(&ring->rank, &in);
  const Plan plan(ring->group);
  ring->begin();
  ring->sum(&ring->rank, &in);
  FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_STATE, "end the batch");
  ring.reset();
  FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_STATE, "destroyed");
  BOOST_TEST(in == 0);
}

BOOST_AUTO_TEST_SUITE_END()
