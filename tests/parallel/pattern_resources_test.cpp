// What patterns cost, and how long they live. All arrays lie on the host.
#include <sys/resource.h>

#include <boost/test/unit_test.hpp>
#include <deque>
#include <numeric>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

// Every rank gives one item to the next.
struct Shift : BatchRing {
  void make(Pattern &pattern) const {
    size_t arriving = 0;
    SUCCEEDS(cohort_pattern_from_ranks(&next, nullptr, 1, group, &arriving, pattern.out()));
  }
  void expect_to_work(const Pattern &pattern, int mark) const {
    const int out = mark + rank;
    int in = -1;
    SUCCEEDS(cohort_exchange(&out, &in, 1, COHORT_INT32, pattern, nullptr));
    if (in != mark + previous) abandon("pattern " + std::to_string(mark) + " gave " + std::to_string(in));
  }
};

// MPI hands out the lowest free handle.
int next_communicator() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_SELF, &comm);
  const int handle = MPI_Comm_c2f(comm);
  MPI_Comm_free(&comm);
  return handle;
}

size_t peak_bytes() {
  rusage usage{};
  expect_zero(getrusage(RUSAGE_SELF, &usage), "getrusage");
  return static_cast<size_t>(usage.ru_maxrss) * kibibyte;
}

// Calls visit(the item's place, its number in the grid) for the items of a box of two axes.
template <class Visit>
void for_each_item(const cohort_box_t &box, size_t columns, Visit visit) {
  const bool is_dense = box.strides[0] == 0;
  for (size_t row = 0; row < box.shape[0]; ++row) {
    const size_t first = (static_cast<size_t>(box.start[0]) + row) * columns + static_cast<size_t>(box.start[1]);
    for (size_t column = 0; column < box.shape[1]; ++column)
      visit(is_dense ? row * box.shape[1] + column : column * box.shape[0] + row, first + column);
  }
}

// Each rank's result has more than 16 MiB, and may be written past the caches. Gives how far the first exchange has
// raised the peak of the process's memory.
template <class Element>
size_t transpose_beyond_the_caches(cohort_dtype_t dtype, size_t count, bool turns) {
  const size_t rows = 1031 * static_cast<size_t>(world_size());
  const size_t columns = 17 * mebibyte / (1031 * count * sizeof(Element));
  Blueprint blueprint = transposition({rows, columns}, world_size());
  Blueprint::Share &own = blueprint.shares[static_cast<size_t>(world_rank())];
  if (!turns) std::ranges::fill(own.wants_boxes[0].strides, 0);
  Pattern pattern;
  SUCCEEDS(blueprint.issue(world(), pattern.out()));

  std::vector<Element> has(count * std::max(1031 * columns, rows * own.wants_boxes[0].shape[1]) + 1);
  std::vector<Element> wants(has.size());
  const auto fill = [&](size_t place, size_t item) {
    std::iota(&has[place * count], &has[place * count + count], item);
  };
  const auto expect = [&](const Element *array, const cohort_box_t &box, size_t times) {
    for_each_item(box, columns, [&](size_t place, size_t item) {
      for (size_t i = 0; i < count; ++i) {
        if (array[place * count + i] != static_cast<Element>(times * (item + i)))
          abandon("item " + std::to_string(item) + " is wrong");
      }
    });
  };
  for_each_item(own.has_boxes[0], columns, fill);
  const size_t before = peak_bytes();
  SUCCEEDS(cohort_exchange(has.data(), &wants[1], count, dtype, pattern, nullptr));
  const size_t growth = peak_bytes() - before;
  expect(&wants[1], own.wants_boxes[0], 1);

  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_exchange_back(&wants[1], has.data(), count, dtype, COHORT_SUM, pattern, &request));
  SUCCEEDS(cohort_wait(&request));
  expect(has.data(), own.has_boxes[0], 2);
  SUCCEEDS(cohort_exchange(has.data(), has.data(), count, dtype, pattern, nullptr));
  expect(has.data(), own.wants_boxes[0], 2);
  SUCCEEDS(cohort_exchange_back(&wants[1], has.data(), count, dtype, COHORT_REPLACE, pattern, nullptr));
  expect(has.data(), own.has_boxes[0], 1);
  return growth;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(pattern_resources)

BOOST_FIXTURE_TEST_CASE(ten_thousand_live_patterns_take_no_communicator_mapping_or_file, Shift) {
  std::deque<Pattern> patterns;
  for (int i = 0; i < 100; ++i) {
    make(patterns.emplace_back());
    expect_to_work(patterns.back(), i);
  }
  const Footprint before = footprint();
  const int communicator = next_communicator();
  while (patterns.size() < 10000) make(patterns.emplace_back());
  for (size_t i = 0; i < patterns.size(); i += 7) expect_to_work(patterns[i], static_cast<int>(i));
  BOOST_TEST(footprint().shared_bytes == before.shared_bytes);
  BOOST_TEST(footprint().descriptors == before.descriptors);
  BOOST_TEST(next_communicator() <= communicator);
}

// There are more of them than tags. One that lasts keeps its own, and each rank destroys the others in its own time.
BOOST_FIXTURE_TEST_CASE(a_new_pattern_in_each_of_sixteen_thousand_steps, Shift) {
  Pattern lasting;
  make(lasting);
  std::deque<Pattern> recent;
  for (int step = 0; step < 16000; ++step) {
    make(recent.emplace_back());
    const int out = -step;
    int in = 0;
    cohort_request_t request = nullptr;
    if (rank % 2 == 0) SUCCEEDS(cohort_exchange(&out, &in, 1, COHORT_INT32, lasting, &request));
    std::array<int, 2> fresh{step, 0};
    cohort_request_t other = nullptr;
    SUCCEEDS(cohort_exchange(&fresh[0], &fresh[1], 1, COHORT_INT32, recent.back(), &other));
    if (rank % 2 != 0) SUCCEEDS(cohort_exchange(&out, &in, 1, COHORT_INT32, lasting, nullptr));
    SUCCEEDS(cohort_wait(&request));
    SUCCEEDS(cohort_wait(&other));
    if (in != -step || fresh[1] != step) abandon("two patterns were mixed up in step " + std::to_string(step));
    if (std::ssize(recent) > 3L * rank) recent.pop_front();
  }
}

BOOST_FIXTURE_TEST_CASE(a_pattern_is_made_while_exchanges_are_pending, Shift) {
  const Pattern halo(periodic_halo({12, 3000}, 2, size), group);
  Dice dice(3);
  for (const Blueprint::Kind kind : all_kinds) {
    const ExchangeTrial trial({.count = 5, .seed = dice.bits()}, halo);
    cohort_request_t request = nullptr;
    trial.start(rank == 0 ? nullptr : &request);
    run_each_way(Pattern(random_blueprint(kind, dice, size, 500), group));
    SUCCEEDS(cohort_wait(&request));
    trial.expect_result();
  }
}

BOOST_AUTO_TEST_CASE(a_pattern_may_outlive_its_group) {
  Pattern pattern;
  std::array values{1, 2};
  auto shift = std::make_unique<Shift>();
  shift->make(pattern);
  shift->expect_to_work(pattern, 0);
  shift->begin();
  SUCCEEDS(cohort_exchange(&values[0], &values[1], 1, COHORT_INT32, pattern, nullptr));
  const Plan plan(shift->group);
  shift.reset();
  FAILS(cohort_exchange(&values[0], &values[1], 1, COHORT_INT32, pattern, nullptr), COHORT_ERR_STATE, "destroyed");
  FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_STATE, "destroyed");
  BOOST_TEST(values[1] == 2);
  pattern.destroy();
  BOOST_TEST(static_cast<cohort_pattern_t>(pattern) == nullptr);
}

BOOST_AUTO_TEST_CASE(a_group_is_not_destroyed_under_a_pending_exchange) {
  if (world_size() == 1) return;
  Group group = first_ranks(world_size());
  const Pattern halo(periodic_halo({16}, 1, world_size()), group);
  const ExchangeTrial trial({}, halo);
  cohort_request_t request = nullptr;
  if (world_rank() == 0) {
    trial.start(&request);
    FAILS(cohort_group_destroy(group.out()), COHORT_ERR_STATE, "pending");
  }
  expect_usable(world());
  SUCCEEDS(world_rank() == 0 ? cohort_wait(&request) : trial.issue(nullptr));
  trial.expect_result();
}

// Nothing that went cell by cell, or row by row, would ever end.
BOOST_AUTO_TEST_CASE(boxes_cost_nothing_for_their_cells) {
  const std::vector<size_t> vast(3, size_t{1} << 19);
  for (const Blueprint &blueprint : {periodic_halo(vast, 2, world_size()), transposition(vast, world_size())}) {
    Pattern pattern;
    SUCCEEDS(blueprint.issue(world(), pattern.out()));
    SUCCEEDS(cohort_exchange(nullptr, nullptr, 0, COHORT_BYTE, pattern, nullptr));
  }
}

BOOST_FIXTURE_TEST_CASE(a_warm_exchange_allocates_nothing, BatchRing) {
  Dice dice(8);
  for (const Blueprint &blueprint : {periodic_halo({16, 16, 16}, 1, size), transposition({200, 300}, size),
                                     random_blueprint(Blueprint::from_ids, dice, size, 2000)}) {
    const Pattern pattern(blueprint, group);
    const ExchangeTrial forward({}, pattern);
    const ExchangeTrial back({.goes_back = true, .in_place = on_all_ranks}, pattern);
    const auto record = [&] {
      begin();
      forward.start(nullptr);
      back.start(nullptr);
    };
    record();
    const Plan plan(group);
    // A rank that is further ahead than ever before makes its partner keep more, so not every round is warm.
    size_t fewest = SIZE_MAX;
    for (int round = 0; round < 30 && fewest != 0; ++round) {
      const size_t before = allocations();
      for (const ExchangeTrial *trial : {&forward, &back}) {
        cohort_request_t request = nullptr;
        trial->start(nullptr);
        trial->start(&request);
        SUCCEEDS(cohort_wait(&request));
      }
      record();
      end(group, blocking);
      SUCCEEDS(cohort_plan_start(plan, nullptr));
      fewest = static_cast<size_t>(std::ranges::max(from_each(group, static_cast<int64_t>(allocations() - before))));
    }
    BOOST_TEST(fewest == 0U, pattern.name() << " allocates " << fewest << " times");
  }
}

BOOST_AUTO_TEST_SUITE_END()

// Needs a job of its own, since it watches the peak of the process's memory.
BOOST_AUTO_TEST_CASE(transposes_beyond_the_caches, *boost::unit_test::disabled()) {
  const size_t growth = transpose_beyond_the_caches<uint64_t>(COHORT_UINT64, 1, true);
  if (route_of(world()).transport == std::string("shm"))
    BOOST_TEST(growth < 4 * mebibyte, "a blocking exchange took " << growth << " bytes");
  transpose_beyond_the_caches<uint64_t>(COHORT_UINT64, 2, true);
  transpose_beyond_the_caches<uint32_t>(COHORT_UINT32, 1, true);
  transpose_beyond_the_caches<uint32_t>(COHORT_UINT32, 3, false);
}
