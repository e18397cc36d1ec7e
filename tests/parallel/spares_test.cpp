// A group that takes over the shared memory and the communicators of a destroyed one starts as clean as any.
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>

#include "tests/parallel/dice.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

Group all_ranks() { return first_ranks(world_size()); }

// Passes a value around the group, and finds that nothing else has come.
void expect_clean(cohort_group_t group, int64_t value) {
  const int rank = cohort_rank(group);
  const int size = cohort_size(group);
  const int64_t sent = value + rank;
  int64_t received = 0;
  SUCCEEDS(cohort_sendrecv(&sent, 1, (rank + 1) % size, &received, 1, COHORT_ANY_RANK, COHORT_INT64, 1, nullptr, group,
                           nullptr));
  BOOST_TEST(received == value + (rank + size - 1) % size);
  int found = 0;
  SUCCEEDS(cohort_iprobe(COHORT_BYTE, COHORT_ANY_RANK, COHORT_ANY_TAG, &found, nullptr, group));
  BOOST_TEST(found == 0);
  // The same call as in the last life, so that only the data would tell a stale flag line from a new one.
  const std::vector<int64_t> values = from_each(group, sent);
  for (size_t other = 0; other < values.size(); ++other)
    BOOST_TEST(values[other] == value + static_cast<int64_t>(other));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(spares)

BOOST_AUTO_TEST_CASE(lives_that_are_alike) {
  for (int64_t life = 0; life < 50; ++life) {
    const Group group = all_ranks();
    expect_clean(group, 100 * life);
    // Nobody receives this one.
    SUCCEEDS(cohort_send(&life, 1, COHORT_INT64, (world_rank() + 1) % world_size(), 1, group, nullptr));
  }
}

BOOST_AUTO_TEST_CASE(lives_that_fill_the_rings_and_the_slots) {
  for (uint64_t life = 0; life < 3; ++life) {
    const Group group = all_ranks();
    exchange_every_size(group);
    run_random_rounds(group, 900 + life, 10, mebibyte / 4);
  }
}

BOOST_AUTO_TEST_CASE(after_a_broken_group) {
  const Warnings hushed;
  {
    const Group group = all_ranks();
    if (world_rank() == 1) SUCCEEDS(cohort_group_abort(group));
    FAILS(cohort_barrier(group, nullptr), COHORT_ERR_ABORTED);
  }
  const Group group = all_ranks();
  // A wait that lasts looks at the abort flag.
  if (world_rank() == 0) usleep(20000);
  expect_clean(group, 7);
}

// The ranks hold groups of various members, and each destroys them in an order and at a pace of its own.
BOOST_AUTO_TEST_CASE(ranks_that_destroy_at_different_times) {
  Dice common(61);
  Dice own(62 + static_cast<uint64_t>(world_rank()));
  std::deque<Group> held;
  for (int64_t life = 0; life < 150; ++life) {
    std::vector<int> ranks(static_cast<size_t>(world_size()));
    std::iota(ranks.begin(), ranks.end(), 0);
    std::swap(ranks[common.below(ranks.size())], ranks.back());
    if (common.one_in(2)) ranks.pop_back();
    const Group &group = held.emplace_back(group_of(ranks));
    if (group != nullptr) expect_clean(group, 100 * life);
    while (!held.empty() && !own.one_in(3)) own.one_in(2) ? held.pop_front() : held.pop_back();
  }
}

BOOST_AUTO_TEST_SUITE_END()
