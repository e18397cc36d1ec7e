// Patterns that can't be made, exchanges that are refused, and partners that disagree or stay away.
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <deque>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

// Three ranks or more, of which the last is the one at fault.
struct Refusals {
  const int rank = world_rank();
  const int size = world_size();
  const bool is_last = rank == size - 1;
  const std::string last = "rank " + std::to_string(size - 1);
  const Warnings hushed;

  // Rank r has the rows from 100 + 10 r on.
  Blueprint boxes() const {
    Blueprint blueprint = transposition({10 * static_cast<size_t>(size), 70}, size);
    for (Blueprint::Share &share : blueprint.shares) {
      share.has_boxes[0].start[0] += 100;
      share.wants_boxes[0].start[0] += 100;
    }
    return blueprint;
  }
  Blueprint halo() const { return periodic_halo({10 * static_cast<size_t>(size), 70}, 1, size); }
  // Rank r has 1000 + r and 2000 + r.
  Blueprint ids() const {
    Blueprint blueprint(Blueprint::from_ids, size);
    for (int each = 0; each < size; ++each) {
      blueprint.shares[static_cast<size_t>(each)].has_ids = {1000 + each, 2000 + each};
      blueprint.shares[static_cast<size_t>(each)].wants_ids = {1000, 2001};
    }
    return blueprint;
  }
  Blueprint ranks() const {
    Blueprint blueprint(Blueprint::from_ranks, size);
    for (Blueprint::Share &share : blueprint.shares) share.to = {0, 1};
    return blueprint;
  }

  void expect_refusal(cohort_result_t result, const Pattern &pattern,
                      std::initializer_list<std::string_view> words) const {
    expect_result("making the pattern", result, COHORT_ERR_ARGUMENT, words);
    BOOST_TEST(static_cast<cohort_pattern_t>(pattern) == nullptr);
    expect_usable(world());
    for (const Blueprint &good : {halo(), ranks()}) run({}, Pattern(good, world()));
  }

  // `spoil` gets the blueprint and the last rank's share. With `remedy` as its flag the pattern must work.
  template <class Spoil>
  void expect_refusal(Blueprint blueprint, Spoil spoil, std::initializer_list<std::string_view> words,
                      unsigned remedy = 0) const {
    spoil(blueprint, blueprint.shares.back());
    doing(blueprint.describe());
    Pattern pattern;
    expect_refusal(blueprint.issue(world(), pattern.out()), pattern, words);
    blueprint.flags = remedy;
    if (remedy != 0) run_each_way(Pattern(blueprint, world()));
  }
};

// Each rank but the last has an item that the last wants. Unless it is one way, they also want the last's.
Blueprint star(bool is_one_way) {
  Blueprint blueprint(Blueprint::from_ids, world_size());
  for (int rank = 0; rank < world_size(); ++rank) {
    Blueprint::Share &share = blueprint.shares[static_cast<size_t>(rank)];
    share.has_ids = {rank};
    if (rank == world_size() - 1) break;
    blueprint.shares.back().wants_ids.push_back(rank);
    if (!is_one_way) share.wants_ids = {world_size() - 1};
  }
  return blueprint;
}

// MPI may touch the arrays of a failed exchange until it ends.
const ExchangeTrial &lasting(const Exchange &exchange, const Pattern &pattern) {
  static std::deque<ExchangeTrial> trials;
  return trials.emplace_back(exchange, pattern);
}

// A rank that only sends learns of a mismatch in a later call.
void expect_mismatch(const Exchange &odd, const Exchange &usual) {
  const bool is_odd = world_rank() == world_size() - 1;
  enum Way { blocks, requests, in_a_batch };
  for (const bool is_one_way : {false, true}) {
    for (const Way way : {blocks, requests, in_a_batch}) {
      doing(odd.describe() + " against " + usual.describe() + (is_one_way ? ", one way" : "") + ", in way " +
            std::to_string(way));
      const Warnings warnings;
      const Group group = first_ranks(world_size());
      const Pattern pattern(star(is_one_way), group);
      run({}, pattern);
      const ExchangeTrial &trial = lasting(is_odd ? odd : usual, pattern);
      cohort_request_t request = nullptr;
      if (way == in_a_batch) SUCCEEDS(cohort_batch_begin(group));
      // No rank may break the group while another is still in the good exchange.
      expect_usable(world());
      cohort_result_t result = trial.issue(way == requests ? &request : nullptr);
      if (result == COHORT_SUCCESS)
        result = way == in_a_batch ? cohort_batch_end(group, nullptr) : cohort_wait(&request);
      const bool receives = !is_one_way || is_odd != (is_odd ? odd : usual).goes_back;
      if (receives) FAILS(result, COHORT_ERR_MISMATCH, "exchange");
      if (result == COHORT_SUCCESS) result = cohort_barrier(group, nullptr);
      FAILS(result, COHORT_ERR_MISMATCH, "rank " + std::to_string(world_size() - 1));
      trial.expect_untouched();
      FAILS(trial.issue(nullptr), COHORT_ERR_MISMATCH, "can only be destroyed");
      BOOST_TEST(warnings.count("is broken") == 1);
      expect_usable(world());
    }
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pattern_refusals, Refusals, *boost::unit_test::disabled())

using Share = Blueprint::Share;

BOOST_AUTO_TEST_CASE(a_gap) {
  constexpr unsigned gaps = COHORT_PATTERN_GAPS;
  expect_refusal(
      boxes(),
      [](auto &, Share &s) {
        s.wants_boxes = {{{105, 69}, {1, 2}, {}, 0}};
      },
      {"105, 70", last, "GAPS"}, gaps);
  expect_refusal(
      boxes(),
      [](auto &, Share &s) {
        s.wants_boxes = {{{-12345, 3}, {1, 1}, {}, 0}};
      },
      {"-12345, 3", last}, gaps);
  expect_refusal(
      ids(), [](auto &, Share &s) { s.wants_ids.push_back(987654321987); }, {"987654321987", last, "GAPS"}, gaps);
  const auto number = [](Blueprint &b, Share &s) {
    b.is_numbered = true;
    int64_t next = 0;
    for (Share &share : b.shares) {
      share.has_ids = {next, next + 1};
      share.wants_ids = {0};
      next += 2;
    }
    s.wants_ids = {1, 777};
  };
  expect_refusal(ids(), number, {"777", last}, gaps);
  // Between the blocks, unlike beyond them, a halo has gaps whether or not the axis wraps.
  for (const bool wraps : {true, false}) {
    const auto part = [&](Blueprint &b, Share &) {
      if (!wraps) b.periods = {};
      --b.shares[0].has_boxes[0].shape[0];
    };
    expect_refusal(halo(), part, {"(9, ", "GAPS"}, gaps);
  }
}

BOOST_AUTO_TEST_CASE(a_second_owner) {
  constexpr unsigned shared = COHORT_PATTERN_SHARED;
  const auto add_a_cell = [](auto &, Share &s) { s.has_boxes.push_back({{113, 42}, {1, 1}, {}, 700}); };
  expect_refusal(boxes(), add_a_cell, {"113, 42", "rank 1", last, "SHARED"}, shared);
  expect_refusal(
      ids(), [](auto &, Share &s) { s.has_ids.push_back(2001); }, {"2001", "rank 1", last, "SHARED"}, shared);
  // Whether or not anybody wants it, and also on one rank.
  expect_refusal(
      ids(), [](auto &, Share &s) { s.has_ids.push_back(2000); }, {"2000", "rank 0", last}, shared);
  expect_refusal(
      ids(),
      [](auto &, Share &s) {
        s.has_ids = {555, 3, 555};
      },
      {"555", last}, shared);
  // Across the seam, and a block that meets itself there.
  expect_refusal(
      halo(), [](auto &, Share &s) { ++s.has_boxes[0].shape[0]; }, {"rank 0", last}, shared);
  expect_refusal(
      halo(), [](auto &, Share &s) { ++s.has_boxes[0].shape[1]; }, {last, "not a switch"}, shared);
}

BOOST_AUTO_TEST_CASE(places_that_overlap_in_an_array) {
  expect_refusal(boxes(), [](auto &, Share &s) { s.wants_boxes.push_back({{100, 0}, {1, 1}, {}, 3}); }, {last});
  expect_refusal(boxes(), [](auto &, Share &s) { s.wants_boxes[0].strides[1] = 2; }, {last});
  // The strides leave no room for the layers.
  expect_refusal(halo(),
                 [](auto &, Share &s) {
                   s.has_boxes[0] = {{s.has_boxes[0].start[0]}, {10, 70}, {70, 1}, 71};
                 },
                 {last});
}

BOOST_AUTO_TEST_CASE(places_in_front_of_an_array) {
  expect_refusal(boxes(), [](auto &, Share &s) { s.wants_boxes[0].strides[0] = -1; }, {last});
  expect_refusal(halo(),
                 [](auto &, Share &s) {
                   s.has_boxes[0] = {{s.has_boxes[0].start[0]}, {10, 70}, {72, 1}, 72};
                 },
                 {last});
}

BOOST_AUTO_TEST_CASE(a_rank_out_of_range) {
  for (const int to : {size, -1, COHORT_ANY_RANK, INT32_MAX})
    expect_refusal(ranks(), [&](auto &, Share &s) { s.to[1] = to; }, {std::to_string(to), last});
}

BOOST_AUTO_TEST_CASE(sizes_that_overflow) {
  constexpr size_t half = size_t{1} << 63;
  expect_refusal(boxes(), [](auto &, Share &s) { s.has_boxes[0].shape[1] = half / 4; }, {last});
  expect_refusal(boxes(), [](auto &, Share &s) { s.has_boxes[0].start[1] = INT64_MAX - 5; }, {last});
  expect_refusal(boxes(), [](auto &, Share &s) { s.wants_boxes[0].strides[1] = PTRDIFF_MAX / 2; }, {last});
  expect_refusal(boxes(), [](auto &, Share &s) { s.wants_boxes[0].offset = SIZE_MAX - 5; }, {last});
  expect_refusal(halo(), [](auto &, Share &s) { s.before[0] = s.after[0] = half; }, {last});
  expect_refusal(halo(), [](Blueprint &b, Share &) { b.periods[0] = SIZE_MAX; }, {"period"});
  expect_refusal(ranks(), [](auto &, Share &s) { s.lengths = {half, half}; }, {last});
  // Only their receiver finds that these are too many.
  const auto flood = [](Blueprint &b, Share &) {
    for (Share &share : b.shares) share.lengths = {half - 1, 0};
  };
  expect_refusal(ranks(), flood, {"rank 0"});
}

BOOST_AUTO_TEST_CASE(ranks_that_differ) {
  for (const Blueprint &good : {boxes(), halo()}) {
    expect_refusal(good, [&](Blueprint &b, Share &) { b.axes -= is_last ? 1 : 0; }, {"axes", last});
    expect_refusal(good, [&](Blueprint &b, Share &) { b.periods[1] += is_last ? 140 : 0; }, {"period", last});
  }
  for (const Blueprint &good : {boxes(), halo(), ids()})
    expect_refusal(good, [&](Blueprint &b, Share &) { b.flags = is_last ? COHORT_PATTERN_GAPS : 0; }, {"flags", last});
  expect_refusal(ids(), [&](Blueprint &b, Share &) { b.is_numbered = is_last; }, {"NULL", last});
}

BOOST_AUTO_TEST_CASE(bad_arguments_on_one_rank) {
  for (const Blueprint &good : {boxes(), halo()}) {
    for (const size_t axes : {0, COHORT_BOX_AXES + 1})
      expect_refusal(good, [&](Blueprint &b, Share &) { b.axes = is_last ? axes : 2; }, {"axes"});
  }
  for (const Blueprint &good : {boxes(), halo(), ids()})
    expect_refusal(good, [&](Blueprint &b, Share &) { b.flags = 8; }, {"flags"});
  for (const Blueprint &good : {boxes(), ids()})
    expect_refusal(good, [&](Blueprint &b, Share &) { b.flags = COHORT_PATTERN_FACES; }, {"FACES"});

  Pattern p;
  for (const Blueprint &good : {boxes(), halo(), ids(), ranks()}) {
    expect_refusal(good.issue(world(), is_last ? nullptr : p.out()), p, {"pattern is NULL"});
    FAILS(good.issue(nullptr, p.out()), COHORT_ERR_STATE, "NULL");
  }
  const size_t one = is_last ? 1 : 0;
  const cohort_box_t box{};
  size_t arriving = 0;
  expect_refusal(cohort_pattern_from_boxes(1, nullptr, one, &box, 1, nullptr, 0, world(), p.out()), p, {"has is NULL"});
  expect_refusal(cohort_pattern_from_boxes(1, &box, 1, nullptr, one, nullptr, 0, world(), p.out()), p,
                 {"wants is NULL"});
  expect_refusal(cohort_pattern_from_halo(1, is_last ? nullptr : &box, &one, &one, nullptr, 0, world(), p.out()), p,
                 {"own is NULL"});
  expect_refusal(cohort_pattern_from_ids(nullptr, 1, nullptr, one, 0, world(), p.out()), p, {"wants is NULL"});
  expect_refusal(cohort_pattern_from_ranks(nullptr, nullptr, one, world(), &arriving, p.out()), p, {"to is NULL"});
}

BOOST_AUTO_TEST_CASE(bad_exchanges) {
  const Pattern pattern(halo(), world());
  const Bytes contents = random_bytes(sizeof(double) * 2 * 12 * 72, 1);
  const Buffer buffer(contents);
  std::byte *const a = buffer.data();
  std::byte *const b = a + contents.size() / 2;
  const double half = 0.5;
  cohort_op_t premul = 0;
  SUCCEEDS(cohort_op_create_premul_sum(&half, COHORT_FLOAT64, &premul));
  constexpr cohort_result_t refused = COHORT_ERR_ARGUMENT;
  cohort_request_t request = nullptr;
  for (cohort_request_t *r : {static_cast<cohort_request_t *>(nullptr), &request}) {
    FAILS(cohort_exchange(a, b, 1, COHORT_FLOAT64, nullptr, r), refused, "cohort_exchange", "pattern is NULL");
    FAILS(cohort_exchange(nullptr, b, 1, COHORT_FLOAT64, pattern, r), refused, "has is NULL");
    FAILS(cohort_exchange(a, nullptr, 1, COHORT_FLOAT64, pattern, r), refused, "wants is NULL");
    FAILS(cohort_exchange(a, b, 1, COHORT_SUM, pattern, r), refused, "type");
    FAILS(cohort_exchange(a, b, SIZE_MAX / 4, COHORT_FLOAT64, pattern, r), refused);
    FAILS(cohort_exchange(a, b, SIZE_MAX / 64, COHORT_FLOAT64, pattern, r), refused);
    FAILS(cohort_exchange_back(nullptr, b, 1, COHORT_FLOAT64, COHORT_SUM, pattern, r), refused, "cohort_exchange_back",
          "wants is NULL");
    FAILS(cohort_exchange_back(a, b, 1, COHORT_FLOAT64, 0, pattern, r), refused, "operator");
    FAILS(cohort_exchange_back(a, b, 1, COHORT_FLOAT64, COHORT_AVG, pattern, r), refused, "av");
    FAILS(cohort_exchange_back(a, b, 1, COHORT_FLOAT64, premul, pattern, r), refused, "premul");
    FAILS(cohort_exchange_back(a, b, 1, COHORT_FLOAT64, COHORT_BAND, pattern, r), refused, "float64", "band");
    FAILS(cohort_allreduce(a, b, 1, COHORT_FLOAT64, COHORT_REPLACE, world(), r), refused);
    BOOST_TEST(request == nullptr);
  }
  SUCCEEDS(cohort_op_destroy(&premul));
  buffer.expect_bytes("the arrays of refused exchanges", contents);
  run_each_way(pattern);
  FAILS(cohort_pattern_destroy(nullptr), refused, "NULL");
}

BOOST_AUTO_TEST_CASE(bad_batches) {
  const Pattern pattern(halo(), world());
  const ExchangeTrial good({}, pattern);
  for (const bool goes_back : {false, true}) {
    const ExchangeTrial twice({.goes_back = goes_back}, pattern);
    for (const bool is_plan : {false, true}) {
      SUCCEEDS(cohort_batch_begin(world()));
      good.start(nullptr);
      twice.start(nullptr);
      twice.issue(nullptr);
      cohort_plan_t plan = nullptr;
      FAILS(is_plan ? cohort_batch_end_plan(world(), &plan) : cohort_batch_end(world(), nullptr), COHORT_ERR_ARGUMENT,
            "exchange 2", "exchange 3");
      twice.expect_untouched();
    }
  }
  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_batch_begin(world()));
  BOOST_TEST(good.issue(&request) != COHORT_SUCCESS);
  BOOST_TEST(cohort_batch_end(world(), nullptr) != COHORT_SUCCESS);

  Pattern inside;
  SUCCEEDS(cohort_batch_begin(world()));
  FAILS(ranks().issue(world(), inside.out()), COHORT_ERR_STATE, "batch");
  cohort_batch_end(world(), nullptr);
  good.expect_untouched();
  run_each_way(pattern);
}

BOOST_AUTO_TEST_SUITE_END()

// The ranks share memory, or have COHORT_CHECK set.
BOOST_AUTO_TEST_SUITE(pattern_mismatch, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(directions) {
  expect_mismatch({.goes_back = true, .op = COHORT_REPLACE}, {});
  expect_mismatch({.count = 50000}, {.goes_back = true, .count = 50000});
}

BOOST_AUTO_TEST_CASE(counts) {
  expect_mismatch({.count = 3}, {.count = 2});
  expect_mismatch({.count = 0}, {.count = 1});
  expect_mismatch({.count = 1}, {.count = 100000});
}

BOOST_AUTO_TEST_CASE(types_and_operators) {
  expect_mismatch({.dtype = COHORT_INT64}, {});
  expect_mismatch({.count = 2, .dtype = COHORT_FLOAT32}, {});
  expect_mismatch({.goes_back = true, .op = COHORT_MAX}, {.goes_back = true});
}

BOOST_AUTO_TEST_CASE(two_plans_of_one_pattern_in_different_orders) {
  const Warnings hushed;
  const Group group = first_ranks(2);
  if (group == nullptr) return;
  const int other = 1 - cohort_rank(group);
  size_t arriving = 0;
  cohort_pattern_t pattern = nullptr;
  SUCCEEDS(cohort_pattern_from_ranks(&other, nullptr, 1, group, &arriving, &pattern));
  const std::array<double, 2> sent{1, 2};
  std::array<double, 2> received{};
  std::array<cohort_plan_t, 2> plans{};
  for (size_t i = 0; i < plans.size(); ++i) {
    SUCCEEDS(cohort_batch_begin(group));
    SUCCEEDS(cohort_exchange(&sent[i], &received[i], 1, COHORT_FLOAT64, pattern, nullptr));
    SUCCEEDS(cohort_batch_end_plan(group, &plans[i]));
  }
  for (cohort_plan_t plan : plans) SUCCEEDS(cohort_plan_start(plan, nullptr));
  BOOST_TEST(received == sent);
  SUCCEEDS(cohort_barrier(group, nullptr));

  FAILS(cohort_plan_start(plans[static_cast<size_t>(other)], nullptr), COHORT_ERR_MISMATCH, "another plan");
  for (cohort_plan_t &plan : plans) SUCCEEDS(cohort_plan_destroy(&plan));
  SUCCEEDS(cohort_pattern_destroy(&pattern));
}

BOOST_AUTO_TEST_CASE(a_plans_refused_start_counts) {
  const Warnings hushed;
  const Group group = first_ranks(2);
  if (group == nullptr) return;
  const int other = 1 - cohort_rank(group);
  size_t arriving = 0;
  cohort_pattern_t pattern = nullptr;
  SUCCEEDS(cohort_pattern_from_ranks(&other, nullptr, 1, group, &arriving, &pattern));
  const double sent = 1;
  double received = 0;
  cohort_plan_t plan = nullptr;
  SUCCEEDS(cohort_batch_begin(group));
  SUCCEEDS(cohort_exchange(&sent, &received, 1, COHORT_FLOAT64, pattern, nullptr));
  SUCCEEDS(cohort_batch_end_plan(group, &plan));

  cohort_request_t request = nullptr;
  if (other == 0) SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, 0, 0, nullptr, group, nullptr));
  SUCCEEDS(cohort_plan_start(plan, &request));
  if (other == 1) {
    FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_STATE, "pending");
    SUCCEEDS(cohort_send(nullptr, 0, COHORT_BYTE, 1, 0, group, nullptr));
  }
  SUCCEEDS(cohort_wait(&request));
  SUCCEEDS(cohort_barrier(group, nullptr));
  FAILS(cohort_plan_start(plan, nullptr), COHORT_ERR_MISMATCH, "had it refused");
  SUCCEEDS(cohort_plan_destroy(&plan));
  SUCCEEDS(cohort_pattern_destroy(&pattern));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(an_exchange_times_out, *boost::unit_test::disabled()) {
  const Warnings hushed;
  const int absent = world_size() - 1;
  for (const size_t count : {1, 200000}) {
    for (const bool blocks : {true, false}) {
      cohort_options_t options = COHORT_OPTIONS_INIT;
      options.timeout_seconds = 0.5;
      Group group;
      SUCCEEDS(cohort_group_split(world(), 0, 0, &options, group.out()));
      const Pattern pattern(star(false), group);
      const ExchangeTrial &trial = lasting({.count = count}, pattern);
      cohort_request_t request = nullptr;
      if (world_rank() != absent) {
        if (!blocks) trial.start(&request);
        FAILS(blocks ? trial.issue(nullptr) : cohort_wait(&request), COHORT_ERR_TIMEOUT, "exchange", "timed out",
              "rank " + std::to_string(absent));
      }
      expect_usable(world());
      FAILS(cohort_barrier(group, nullptr), COHORT_ERR_TIMEOUT);
    }
  }
}
