#include "collectives/algorithms/algorithms.hpp"

#include <boost/test/unit_test.hpp>

#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/rules.hpp"
#include "simulator.hpp"
#include "support/collective_traits.hpp"

namespace {

using namespace cohort::algorithms;
using namespace cohort::schedule;
using namespace cohort::simulation;

constexpr int most_ranks = 33;
constexpr size_t GiB = size_t{1} << 30;

using Check = void(const Call &);

std::string fault_of(Check check, const Call &call) {
  try {
    check(call);
    return "";
  } catch (const std::runtime_error &error) {
    return error.what();
  }
}

void require_sound(Check check, const Call &call) {
  const std::string fault = fault_of(check, call);
  BOOST_REQUIRE_MESSAGE(fault.empty(), (fault.empty() ? fault : call.describe() + ": " + fault));
}

// With and without widening, and in place on no ranks, all and some.
void require_sound_in_all_modes(Check check, Call call) {
  for (const bool direct : {true, false}) {
    if (!direct && !is_reduction(call.collective())) continue;
    for (const InPlace in_place : {InPlace::none, InPlace::all, InPlace::some}) {
      call.direct = direct;
      call.in_place = in_place;
      require_sound(check, call);
    }
  }
}

bool has_one_block(cohort_collective_t collective) { return collective <= COHORT_EXSCAN; }

Shape shape_of(cohort_collective_t collective, int rank, int size, size_t count) {
  Shape shape;
  shape.collective = collective;
  shape.rank = rank;
  shape.size = size;
  shape.count = count;
  shape.element_size = shape.partial_size = 8;
  return shape;
}

Schedule chosen_schedule(const Shape &shape, bool commutes = true) {
  Schedule schedule;
  first_match(default_rules(shape.collective), {.collective = shape.collective,
                                                .ranks = shape.size,
                                                .nodes = shape.size,
                                                .block_bytes = shape.count * shape.element_size,
                                                .commutes = commutes})
      ->algorithm->build(shape, schedule);
  return schedule;
}

size_t count_steps(const Schedule &schedule, Action action) {
  size_t count = 0;
  for (const Step &step : schedule.steps()) count += step.action == action ? 1 : 0;
  return count;
}

// The fault in a two-rank allreduce of one element that `build` makes.
std::string fault_in(void (*build)(const Shape &, Schedule &), bool commutes = false, Check check = check_results) {
  const Algorithm algorithm{"faulty", COHORT_ALLREDUCE, commutes, build};
  return fault_of(check, {.algorithm = &algorithm, .size = 2, .count = 1});
}

Place exchange(const Shape &shape, Schedule &out) {
  const Place theirs = out.reserve(value_bytes);
  out.send(1 - shape.rank, send_buffer, value_bytes);
  out.recv(1 - shape.rank, theirs, value_bytes);
  return theirs;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(schedules)

BOOST_AUTO_TEST_CASE(clearing_keeps_the_storage) {
  Schedule schedule;
  const Shape shape = shape_of(COHORT_ALLREDUCE, 3, 12, 1000);
  look_up(COHORT_ALLREDUCE, "ring")->build(shape, schedule);
  const Step *storage = schedule.steps().data();
  schedule.clear();
  BOOST_TEST(schedule.steps().empty());
  BOOST_TEST(schedule.scratch_bytes() == 0U);
  schedule.send(1, send_buffer, 0);
  BOOST_TEST((schedule.steps().data() == storage));
}

BOOST_AUTO_TEST_CASE(reservations_are_aligned_and_disjoint) {
  Schedule schedule;
  BOOST_TEST(schedule.reserve(65).offset == 0U);
  BOOST_TEST(schedule.reserve(1).offset == 128U);
  BOOST_TEST(schedule.scratch_bytes() == 129U);
}

BOOST_AUTO_TEST_CASE(steps_that_do_nothing_are_left_out) {
  Schedule schedule;
  schedule.wait();
  schedule.copy(recv_buffer, send_buffer, 0);
  schedule.copy(recv_buffer, recv_buffer, 8);
  BOOST_TEST(schedule.steps().empty());
  schedule.recv(1, recv_buffer, 0);
  schedule.wait();
  schedule.wait();
  BOOST_TEST(schedule.steps().size() == 2U);
}

BOOST_AUTO_TEST_CASE(the_simulator_finds_bad_messages) {
  for (Check *check : {check_results, check_structure}) {
    const auto sends_first = [](const Shape &shape, Schedule &out) {
      out.send(1 - shape.rank, send_buffer, 1);
      out.wait();
      out.recv(1 - shape.rank, recv_buffer, 1);
    };
    const auto expects_more = [](const Shape &shape, Schedule &out) {
      out.send(1 - shape.rank, send_buffer, 1);
      out.recv(1 - shape.rank, recv_buffer, 2);
    };
    BOOST_TEST(fault_in(sends_first, false, check).starts_with("deadlock"));
    BOOST_TEST(fault_in(expects_more, false, check).starts_with("size mismatch"));
  }
}

BOOST_AUTO_TEST_CASE(the_simulator_finds_bad_accesses) {
  const auto overruns = [](const Shape &, Schedule &out) { out.copy(recv_buffer + 1, send_buffer, value_bytes); };
  const auto writes_send = [](const Shape &, Schedule &out) { out.copy(send_buffer, recv_buffer, 1); };
  const auto reads_early = [](const Shape &shape, Schedule &out) { out.copy(recv_buffer, exchange(shape, out), 1); };
  const auto writes_early = [](const Shape &shape, Schedule &out) {
    out.send(1 - shape.rank, recv_buffer, 1);
    out.copy(recv_buffer, send_buffer, 1);
  };
  BOOST_TEST(fault_in(overruns).starts_with("access out of range"));
  BOOST_TEST(fault_in(writes_send).starts_with("write to the send buffer"));
  BOOST_TEST(fault_in(reads_early).starts_with("access to a receive in flight"));
  BOOST_TEST(fault_in(writes_early).starts_with("write to a send in flight"));
  BOOST_TEST(fault_in([](const Shape &, Schedule &out) { out.reserve(7 << 20); }).starts_with("too much scratch"));
}

BOOST_AUTO_TEST_CASE(the_simulator_finds_bad_arithmetic) {
  const auto own_on_the_right = [](const Shape &shape, Schedule &out) {
    const Place theirs = exchange(shape, out);
    out.wait();
    out.combine(recv_buffer, theirs, send_buffer, 1);
  };
  const auto own_twice = [](const Shape &, Schedule &out) { out.combine(recv_buffer, send_buffer, send_buffer, 1); };
  BOOST_TEST(fault_in(own_on_the_right, false).starts_with("wrong result on rank 0"));
  BOOST_TEST(fault_in(own_on_the_right, true).starts_with("other bits"));
  BOOST_TEST(fault_in(own_twice, true).starts_with("wrong result"));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(algorithms)

BOOST_AUTO_TEST_CASE(each_is_found_by_its_name) {
  for (const Algorithm &algorithm : catalogue)
    BOOST_TEST((look_up(algorithm.collective, algorithm.name) == &algorithm));
  BOOST_TEST((look_up(COHORT_BARRIER, "ring") == nullptr));
}

BOOST_AUTO_TEST_CASE(each_is_right_at_every_size_and_root) {
  for (const Algorithm &algorithm : catalogue) {
    for (int size = 1; size <= most_ranks; ++size) {
      const size_t count = has_one_block(algorithm.collective) ? size + 2 : 2;
      for (int root = 0; root < (is_rooted(algorithm.collective) ? size : 1); ++root) {
        require_sound_in_all_modes(check_results,
                                   {.algorithm = &algorithm, .size = size, .root = root, .count = count});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(each_is_right_with_fewer_elements_than_ranks) {
  for (const Algorithm &algorithm : catalogue) {
    for (int size = 1; size <= most_ranks; ++size) {
      for (const size_t count : {0, 1}) {
        require_sound_in_all_modes(check_results,
                                   {.algorithm = &algorithm, .size = size, .root = size / 3, .count = count});
      }
    }
  }
}

// Segments of less than an element, of exactly two, and of a few with a remainder.
BOOST_AUTO_TEST_CASE(each_is_right_in_segments) {
  for (const Algorithm &algorithm : catalogue) {
    for (int size = 1; size <= most_ranks; ++size) {
      for (const size_t segment_bytes : {value_bytes - 1, 2 * value_bytes, 5 * value_bytes + 9}) {
        const size_t blocks = has_one_block(algorithm.collective) ? size + 1 : 1;
        require_sound_in_all_modes(check_results, {.algorithm = &algorithm,
                                                   .size = size,
                                                   .root = static_cast<int>(segment_bytes % size),
                                                   .count = blocks * (segment_bytes / value_bytes + 1) + 1,
                                                   .segment_bytes = segment_bytes});
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(huge_counts_and_elements_need_little_scratch) {
  for (const Algorithm &algorithm : catalogue) {
    for (const int size : {2, 5}) {
      const Call call{.algorithm = &algorithm, .size = size, .root = 1, .in_place = InPlace::some};
      for (const auto &[count, element_size] : {std::pair<size_t, size_t>{2 * GiB + 8, 1}, {3, GiB}}) {
        Call huge = call;
        huge.count = count;
        huge.element_size = element_size;
        huge.direct = size == 2 || !is_reduction(algorithm.collective);
        require_sound(check_structure, huge);
      }
    }
  }
}

// Only what a rank has received counts: a real send may finish before its peer has arrived.
BOOST_AUTO_TEST_CASE(a_barrier_hears_from_every_rank) {
  for (int size = 1; size <= most_ranks; ++size) {
    std::vector<Schedule> schedules;
    std::vector<uint64_t> heard;
    for (int rank = 0; rank < size; ++rank) {
      schedules.push_back(chosen_schedule(shape_of(COHORT_BARRIER, rank, size, 0)));
      heard.push_back(uint64_t{1} << rank);
      BOOST_REQUIRE(schedules[rank].steps().size() == schedules[0].steps().size());
    }
    std::vector<uint64_t> at_last_wait = heard;
    for (size_t index = 0; index < schedules[0].steps().size(); ++index) {
      for (int rank = 0; rank < size; ++rank) {
        const Step &step = schedules[rank].steps()[index];
        if (step.action == Action::send) heard[step.peer] |= at_last_wait[rank];
        if (step.action == Action::wait) at_last_wait[rank] = heard[rank];
      }
    }
    for (const uint64_t ranks : heard) BOOST_REQUIRE(ranks == (uint64_t{1} << size) - 1);
  }
}

BOOST_AUTO_TEST_CASE(alltoallv_notices_a_block_that_is_whole_pieces_too_long) {
  const auto disagrees = [](const Shape &agreed, Schedule &out) {
    const size_t counts[] = {1 + static_cast<size_t>(agreed.rank), 1 + static_cast<size_t>(agreed.rank)};
    const size_t offsets[] = {0, 0};
    Shape shape = agreed;
    shape.collective = COHORT_ALLTOALLV;
    shape.element_size = shape.segment_bytes = value_bytes / 2;
    shape.send_counts = shape.recv_counts = counts;
    shape.send_offsets = shape.recv_offsets = offsets;
    Schedule whole;
    look_up(COHORT_ALLTOALLV, "pairwise")->build(shape, whole);
    for (const Step &step : whole.steps()) {
      if (step.action == Action::send) out.send(step.peer, step.from, step.size);
      if (step.action == Action::recv) out.recv(step.peer, step.to, step.size);
    }
  };
  BOOST_TEST(fault_in(disagrees, false, check_structure).starts_with("size mismatch"));
}

BOOST_AUTO_TEST_CASE(small_calls_on_two_ranks_take_the_fewest_steps) {
  const std::pair<cohort_collective_t, size_t> fewest[] = {
      {COHORT_BARRIER, 2}, {COHORT_BROADCAST, 2}, {COHORT_REDUCE, 3},        {COHORT_ALLREDUCE, 4},
      {COHORT_GATHER, 2},  {COHORT_SCATTER, 2},   {COHORT_ALLGATHER, 3},     {COHORT_ALLTOALL, 3},
      {COHORT_SCAN, 2},    {COHORT_EXSCAN, 2},    {COHORT_REDUCE_SCATTER, 4}};
  for (const auto &[collective, steps] : fewest) {
    BOOST_TEST(chosen_schedule(shape_of(collective, 0, 2, 1)).steps().size() == steps, "collective " << collective);
  }
}

BOOST_AUTO_TEST_CASE(small_calls_on_many_ranks_send_few_messages) {
  constexpr int size = 4096;
  const std::vector<size_t> full(size, 1);
  // Where only a block's two ends know its size, each block has a message of its own, unless it is empty.
  std::vector<size_t> sparse(size);
  for (size_t i = 0; i < sparse.size(); i += size / 8) sparse[i] = 1;
  std::vector<size_t> offsets(size);
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = i;
  for (const Algorithm &algorithm : catalogue) {
    const cohort_collective_t collective = algorithm.collective;
    const std::vector<size_t> &counts = cohort::traits_of(collective).sizes_are_shared() ? full : sparse;
    for (const bool commutes : {true, false}) {
      Shape shape = shape_of(collective, 0, size, 1);
      shape.send_counts = shape.recv_counts = counts;
      shape.send_offsets = shape.recv_offsets = offsets;
      const Schedule schedule = chosen_schedule(shape, commutes);
      BOOST_TEST(count_steps(schedule, Action::send) + count_steps(schedule, Action::recv) <= 24U,
                 "collective " << collective);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

// Too slow for every `make check`: run it with --run_test=scale.
BOOST_AUTO_TEST_SUITE(scale, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(each_algorithm_is_right_on_1000_ranks) {
  for (const Algorithm &algorithm : catalogue) {
    const bool is_scan = algorithm.collective == COHORT_SCAN || algorithm.collective == COHORT_EXSCAN;
    require_sound(check_results, {.algorithm = &algorithm,
                                  .size = 1000,
                                  .root = 777,
                                  .count = has_one_block(algorithm.collective) && !is_scan ? 1003U : 1U,
                                  .direct = !is_reduction(algorithm.collective),
                                  .in_place = InPlace::some});
  }
}

BOOST_AUTO_TEST_CASE(each_algorithm_is_sound_on_4096_ranks) {
  for (const Algorithm &algorithm : catalogue) {
    require_sound(check_structure, {.algorithm = &algorithm,
                                    .size = 4096,
                                    .root = 2731,
                                    .count = has_one_block(algorithm.collective) ? 4099U : 1U,
                                    .in_place = InPlace::some});
  }
}

BOOST_AUTO_TEST_SUITE_END()
