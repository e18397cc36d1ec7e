// The slips of a program that was ported from MPI: results that nobody checks, MPI's constants, and stale handles.
#include <array>
#include <boost/test/unit_test.hpp>
#include <cfenv>
#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <string>
#include <vector>

#include "cohort_device_set.h"
#include "cohort_mpi.h"
#include "cohort_pattern.h"
#include "tests/parallel/job.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;
using boost::unit_test::disabled;

namespace {

cohort_result_t send_with_tag(int tag) { return cohort_send(nullptr, 0, COHORT_BYTE, 0, tag, world(), nullptr); }

cohort_request_t start_receive() {
  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, COHORT_ANY_RANK, 99, nullptr, world(), &request));
  return request;
}

void ask_for_answers() {
  cohort_request_t request = start_receive();
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
  const int rank = world_rank();
  cohort_group_t found = nullptr;
  FAILS(cohort_group_find(&rank, 1, "no such tag", &found), COHORT_ERR_NOT_FOUND);
}

// Long enough for the vector loops, and with a tail.
template <class T>
void expect_mean(T own, T mean, cohort_dtype_t dtype) {
  std::vector<T> values(1001, own);
  feenableexcept(FE_OVERFLOW | FE_INVALID);
  const cohort_result_t result =
      cohort_allreduce(values.data(), values.data(), values.size(), dtype, COHORT_AVG, world(), nullptr);
  fedisableexcept(FE_OVERFLOW | FE_INVALID);
  SUCCEEDS(result);
  BOOST_TEST((values == std::vector<T>(values.size(), mean)));
}

}  // namespace

// Four ranks, in a job of its own, since a process prints only its first errors.
BOOST_AUTO_TEST_SUITE(mishaps, *disabled())

BOOST_AUTO_TEST_CASE(the_first_errors_are_printed) {
  const int rank = cohort_rank(world());
  const Warnings printed;
  FAILS(send_with_tag(40000), COHORT_ERR_ARGUMENT);
  BOOST_TEST(printed.count() == 0, "the suites run with COHORT_ERRORS=return");

  const Variable setting("COHORT_ERRORS", "");
  ask_for_answers();
  BOOST_TEST(printed.count() == 0);
  FAILS(send_with_tag(40000), COHORT_ERR_ARGUMENT);
  BOOST_TEST(printed.count("error on world rank " + std::to_string(rank) + ": cohort_send: tag is 40000") == 1);
  const std::array<int, 2> two{};
  int one = 0;
  FAILS(cohort_sendrecv(two.data(), 2, rank ^ 1, &one, 1, rank ^ 1, COHORT_INT32, 0, nullptr, world(), nullptr),
        COHORT_ERR_TRUNCATED);
  BOOST_TEST(printed.count("the receive has room for 1") == 1);

  const Group group = first_ranks(world_size());
  SUCCEEDS(cohort_barrier(world(), nullptr));
  SUCCEEDS(cohort_group_abort(group));
  FAILS(cohort_barrier(group, nullptr), COHORT_ERR_ABORTED);
  BOOST_TEST(printed.count("is broken") == 1);

  for (int i = 0; i < 20; ++i) FAILS(send_with_tag(-5), COHORT_ERR_ARGUMENT);
  BOOST_TEST(printed.count("error on world rank") == 5);
  BOOST_TEST(printed.count("prints no further errors") == 1);
}

BOOST_AUTO_TEST_CASE(bad_settings_list_the_good_values) {
  const auto make_with = [](const char *name, const char *value) {
    const Variable setting(name, value);
    Group group;
    return group_from_environment(group);
  };
  FAILS(make_with("COHORT_ERRORS", "fatal"), COHORT_ERR_ARGUMENT, "COHORT_ERRORS", "print, return or abort");
  FAILS(make_with("COHORT_STALL", "soon"), COHORT_ERR_ARGUMENT, "COHORT_STALL", "5m or 00:05:00");
  SUCCEEDS(make_with("COHORT_TIMEOUT", world_rank() == 0 ? "00:05:00" : world_rank() == 1 ? "5m" : "300"));
  SUCCEEDS(make_with("COHORT_STALL", world_rank() == 0 ? "off" : "1h"));
  // Ranks must agree on whether there is a trace.
  SUCCEEDS(make_with("COHORT_TRACE", std::array{"0", " Off", "no", ""}[static_cast<size_t>(world_rank())]));
}

BOOST_AUTO_TEST_CASE(mpi_in_place_is_refused) {
  std::array<int, 4> data{};
  const std::array<size_t, 4> counts{1, 1, 1, 1};
  FAILS(cohort_allreduce(MPI_IN_PLACE, data.data(), 1, COHORT_INT32, COHORT_SUM, world(), nullptr), COHORT_ERR_ARGUMENT,
        "send is MPI_IN_PLACE", "the same pointer");
  FAILS(cohort_allgather(MPI_IN_PLACE, data.data(), 1, COHORT_INT32, world(), nullptr), COHORT_ERR_ARGUMENT,
        "own block");
  FAILS(cohort_allgatherv(MPI_IN_PLACE, 1, data.data(), counts.data(), nullptr, COHORT_INT32, world(), nullptr),
        COHORT_ERR_ARGUMENT, "send is MPI_IN_PLACE");
  FAILS(cohort_scatter(data.data(), MPI_IN_PLACE, 1, COHORT_INT32, 0, world(), nullptr), COHORT_ERR_ARGUMENT,
        "recv is MPI_IN_PLACE");
  FAILS(cohort_send(MPI_IN_PLACE, 1, COHORT_INT32, 0, 0, world(), nullptr), COHORT_ERR_ARGUMENT, "MPI_IN_PLACE");
  expect_usable(world());
}

// In each, a new object has taken over the memory.
BOOST_AUTO_TEST_CASE(a_stale_group_is_refused) {
  cohort_group_t stale = first_ranks(world_size());
  const Group next = first_ranks(world_size());
  int rank = 0;
  FAILS(cohort_barrier(stale, nullptr), COHORT_ERR_STATE, "the group has been destroyed", "drop the copies");
  FAILS(cohort_send(nullptr, 0, COHORT_BYTE, 0, 0, stale, nullptr), COHORT_ERR_STATE, "stale");
  FAILS(cohort_batch_end(stale, nullptr), COHORT_ERR_STATE, "stale");
  FAILS(cohort_group_translate(world(), 0, stale, &rank), COHORT_ERR_STATE, "stale");
  FAILS(cohort_group_abort(stale), COHORT_ERR_STATE, "stale");
  FAILS(cohort_group_destroy(&stale), COHORT_ERR_STATE, "stale");
  BOOST_TEST(cohort_rank(stale) == -1);
  BOOST_TEST(cohort_size(stale) == -1);
  BOOST_TEST(cohort_batch_is_open(stale) == 0);
  expect_usable(next);
}

BOOST_AUTO_TEST_CASE(a_stale_request_is_refused) {
  cohort_request_t request = start_receive();
  cohort_request_t stale = request;
  int done = 0;
  for (int reuse = 0; reuse < 15; ++reuse) {
    FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
    FAILS(cohort_wait(&stale), COHORT_ERR_STATE, "the request has already ended", "keep just one");
    request = start_receive();
    FAILS(cohort_test(&stale, &done), COHORT_ERR_STATE, "stale");
    FAILS(cohort_cancel(&stale), COHORT_ERR_STATE, "stale");
    FAILS(cohort_wait_all(std::array{request, stale}.data(), 2), COHORT_ERR_STATE, "stale");
  }
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);

  SUCCEEDS(cohort_barrier(world(), &request));
  std::array twice{request, request};
  SUCCEEDS(cohort_wait_all(twice.data(), 2));
  BOOST_TEST((twice == std::array<cohort_request_t, 2>{}));
}

BOOST_AUTO_TEST_CASE(stale_plans_patterns_and_sets_are_refused) {
  cohort_plan_t plan = nullptr;
  cohort_pattern_t pattern = nullptr;
  cohort_device_set_t set = nullptr;
  const auto make = [&] {
    SUCCEEDS(cohort_batch_begin(world()));
    SUCCEEDS(cohort_batch_end_plan(world(), &plan));
    SUCCEEDS(cohort_pattern_from_ids(nullptr, 0, nullptr, 0, 0, world(), &pattern));
    const int host = COHORT_HOST;
    SUCCEEDS(cohort_device_set_create(&host, 1, &set));
  };
  const auto destroy = [&] {
    SUCCEEDS(cohort_plan_destroy(&plan));
    SUCCEEDS(cohort_pattern_destroy(&pattern));
    SUCCEEDS(cohort_device_set_destroy(&set));
  };
  make();
  cohort_plan_t stale_plan = plan;
  cohort_pattern_t stale_pattern = pattern;
  cohort_device_set_t stale_set = set;
  destroy();
  make();
  FAILS(cohort_plan_start(stale_plan, nullptr), COHORT_ERR_STATE, "the plan has been destroyed");
  FAILS(cohort_plan_destroy(&stale_plan), COHORT_ERR_STATE, "stale");
  FAILS(cohort_exchange(nullptr, nullptr, 1, COHORT_BYTE, stale_pattern, nullptr), COHORT_ERR_STATE,
        "the pattern has been destroyed");
  FAILS(cohort_pattern_destroy(&stale_pattern), COHORT_ERR_STATE, "stale");
  FAILS(cohort_device_set_broadcast(nullptr, 0, COHORT_BYTE, 0, stale_set, nullptr), COHORT_ERR_STATE,
        "the device set has been destroyed");
  FAILS(cohort_device_set_destroy(&stale_set), COHORT_ERR_STATE, "stale");
  destroy();
}

BOOST_AUTO_TEST_CASE(an_average_that_fits_springs_no_trap) {
  const int rank = cohort_rank(world());
  expect_mean(DBL_MAX, DBL_MAX, COHORT_FLOAT64);
  expect_mean(-FLT_MAX, -FLT_MAX, COHORT_FLOAT32);
  expect_mean(rank < 2 ? 0x1p1023 : -0x1p1023, 0.0, COHORT_FLOAT64);
  expect_mean(rank == 1 ? HUGE_VAL : DBL_MAX, HUGE_VAL, COHORT_FLOAT64);
  // Where nothing overflows, the plain sum keeps what is tiny.
  expect_mean(rank == 0 ? DBL_MAX : rank == 1 ? -DBL_MAX : 2 * DBL_TRUE_MIN, DBL_TRUE_MIN, COHORT_FLOAT64);
}

BOOST_AUTO_TEST_SUITE_END()

// Its job must end with the result as its status.
BOOST_AUTO_TEST_CASE(an_error_can_end_the_job, *disabled()) {
  const Variable setting("COHORT_ERRORS", "Abort");
  ask_for_answers();
  if (world_rank() == 1) cohort_barrier(nullptr, nullptr);
  MPI_Barrier(MPI_COMM_WORLD);
}
