// What a rank's calls do for work other than their own. The suite needs exactly two ranks.
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <functional>
#include <thread>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/messaging.hpp"

using namespace cohort::test;

namespace {

constexpr size_t large_count = 1 << 18;

struct Progress : TwoRanks {
  // So that the first step finds both ranks ready, and nothing left to set up.
  static void line_up() {
    expect_usable(world());
    meet();
  }

  // Steps until rank 1 has `arrived`. Rank 0 comes last to each step's allreduce, and so never has to wait in it.
  void step_until(const std::function<bool()> &arrived) const {
    constexpr int most_steps = 1000;
    int all = 0;
    for (int step = 0; all == 0; ++step) {
      if (step == most_steps) abandon("the late rank's transfer does not move");
      if (rank == 0) usleep(5000);
      const int mine = static_cast<int>(rank == 0 || arrived());
      SUCCEEDS(cohort_allreduce(&mine, &all, 1, COHORT_INT32, COHORT_MIN, world(), nullptr));
    }
  }

  void step_until_finished(cohort_request_t &request) const {
    step_until([&] {
      int done = 0;
      SUCCEEDS(cohort_test(&request, &done));
      return done != 0;
    });
    SUCCEEDS(cohort_wait(&request));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(progress, Progress)

BOOST_AUTO_TEST_CASE(a_late_rank_moves_its_send) {
  const size_t bytes = 4 * mebibyte;
  const Bytes wanted = message(1, bytes);
  const Buffer data(rank == 0 ? wanted : Bytes(bytes));
  line_up();
  cohort_request_t request = nullptr;
  SUCCEEDS(rank == 0 ? cohort_send(data.data(), bytes, COHORT_BYTE, 1, 0, group, &request)
                     : cohort_recv(data.data(), bytes, COHORT_BYTE, 0, 0, nullptr, group, &request));
  step_until_finished(request);
  data.expect_bytes("the message", wanted);
}

BOOST_AUTO_TEST_CASE(a_late_rank_moves_its_collective) {
  std::vector<int64_t> values(large_count, rank + 1);
  line_up();
  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_allreduce(values.data(), values.data(), large_count, COHORT_INT64, COHORT_SUM, group, &request));
  step_until_finished(request);
  BOOST_TEST((values == std::vector<int64_t>(large_count, 3)));
}

// A strided message moves only while its sender is inside MPI.
BOOST_AUTO_TEST_CASE(a_late_rank_moves_the_programs_mpi) {
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(large_count / 2, 1, 2, MPI_INT64_T, &strided);
  MPI_Type_commit(&strided);
  std::vector<int64_t> values(large_count, rank);
  line_up();
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0) MPI_Isend(values.data(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Irecv(values.data(), 1, strided, 0, 0, MPI_COMM_WORLD, &request);
  step_until([&] {
    int done = 0;
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&strided);
  BOOST_TEST(values[large_count - 2] == 0);
}

// Rank 0 makes no other call until rank 1 has the result of a collective that takes many steps of both.
BOOST_AUTO_TEST_CASE(a_call_that_ends_at_once_advances_the_others) {
  const Group alone = group_of({rank});
  cohort_request_t none = nullptr;
  int number = 0;
  size_t index = 0;
  const std::vector<std::function<cohort_result_t()>> calls{
      [&] { return cohort_barrier(alone, nullptr); },
      [&] { return cohort_allreduce(&number, &number, 1, COHORT_INT32, COHORT_MAX, alone, nullptr); },
      [&] { return cohort_send(&number, 1, COHORT_INT32, COHORT_NO_RANK, 0, group, nullptr); },
      [&] { return cohort_sendrecv(&number, 1, 0, &number, 1, 0, COHORT_INT32, 0, nullptr, alone, nullptr); },
      [&] { return cohort_wait(&none); },
      [&] { return cohort_wait_all(&none, 1); },
      [&] { return cohort_test(&none, &number); },
      [&] { return cohort_wait_any(&none, 1, &index); },
      [&] { return cohort_test_any(&none, 1, &index, &number); },
      [&] { return cohort_probe(COHORT_BYTE, COHORT_NO_RANK, 0, nullptr, group); }};
  for (size_t i = 0; i < calls.size(); ++i) {
    doing("repeating call " + std::to_string(i));
    std::vector<int64_t> values(4 * large_count, rank + 1);
    cohort_request_t request = nullptr;
    if (rank == 1) await_turn();
    SUCCEEDS(cohort_allreduce(values.data(), values.data(), values.size(), COHORT_INT64, COHORT_SUM, group, &request));
    if (rank == 0) {
      for (pass_turn(); !has_turn(); std::this_thread::yield()) SUCCEEDS(calls[i]());
    }
    SUCCEEDS(cohort_wait(&request));
    if (rank == 1) pass_turn();
    BOOST_TEST((values == std::vector<int64_t>(values.size(), 3)));
  }
}

BOOST_AUTO_TEST_CASE(small_sends_end_while_their_receiver_waits_in_another_group) {
  std::vector<std::pair<size_t, size_t>> series{{100, 4}, {100, 1000}};
  if (shares_memory()) series.insert(series.end(), {{100, 8 * kibibyte}, {16, 64 * kibibyte}});
  for (const auto &[count, bytes] : series) {
    for (const bool in_a_collective : {true, false}) {
      doing(std::to_string(count) + " sends of " + std::to_string(bytes) + " bytes");
      const Group fresh = first_ranks(2);
      for (size_t i = 0; rank == 0 && i < count; ++i)
        SUCCEEDS(cohort_send(message(i, bytes).data(), bytes, COHORT_BYTE, 1, 0, fresh, nullptr));
      SUCCEEDS(in_a_collective
                   ? cohort_barrier(group, nullptr)
                   : cohort_sendrecv(nullptr, 0, peer, nullptr, 0, peer, COHORT_BYTE, 0, nullptr, group, nullptr));
      for (size_t i = 0; rank == 1 && i < count; ++i) {
        const Buffer in{Bytes(bytes)};
        SUCCEEDS(cohort_recv(in.data(), bytes, COHORT_BYTE, 0, 0, nullptr, fresh, nullptr));
        in.expect_bytes("a message in line", message(i, bytes));
      }
    }
  }
}

// The C library gives a new thread the stack, and so the identity, of one that has been joined.
BOOST_AUTO_TEST_CASE(each_step_may_have_a_new_thread) {
  for (int step = 0; step < 4; ++step) {
    int value = -1;
    size_t index = COHORT_NO_INDEX;
    if (rank == 1) {
      await_turn();
      SUCCEEDS(cohort_send(&step, 1, COHORT_INT32, 0, 0, group, nullptr));
      continue;
    }
    cohort_request_t request = nullptr;
    std::thread([&] {
      SUCCEEDS(cohort_recv(&value, 1, COHORT_INT32, 1, 0, nullptr, group, &request));
      pass_turn();
      SUCCEEDS(cohort_wait_any(&request, 1, &index));
    }).join();
    if (index != 0 || value != step) abandon("a new thread's wait has not moved its request");
  }
}

BOOST_AUTO_TEST_CASE(another_threads_request_is_refused) {
  for (const bool collective : {false, true}) {
    int value = 5;
    cohort_request_t request = nullptr;
    if (rank == 1) await_turn();
    SUCCEEDS(collective  ? cohort_allreduce(&value, &value, 1, COHORT_INT32, COHORT_SUM, group, &request)
             : rank == 0 ? cohort_recv(&value, 1, COHORT_INT32, 1, 0, nullptr, group, &request)
                         : cohort_send(&peer, 1, COHORT_INT32, 0, 0, group, &request));
    if (rank == 0) {
      cohort_request_t copy = request;
      std::thread([&] {
        int done = 0;
        size_t index = 0;
        FAILS(cohort_wait(&copy), COHORT_ERR_STATE, "thread");
        FAILS(cohort_wait_all(&copy, 1), COHORT_ERR_STATE, "thread");
        FAILS(cohort_test(&copy, &done), COHORT_ERR_STATE, "thread");
        FAILS(cohort_wait_any(&copy, 1, &index), COHORT_ERR_STATE, "thread");
        FAILS(cohort_test_any(&copy, 1, &index, &done), COHORT_ERR_STATE, "thread");
      }).join();
      BOOST_TEST(copy == request);
      pass_turn();
    }
    SUCCEEDS(cohort_wait(&request));
    if (rank == 0) BOOST_TEST(value == (collective ? 10 : 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()

// For two ranks or more. Hardest where a wildcard has to watch both shared memory and MPI.
BOOST_FIXTURE_TEST_CASE(ten_thousand_idle_receives_hold_up_no_message, BatchRing) {
  constexpr int idle = 10000;
  const Array untouched{-1};
  std::vector<cohort_request_t> requests(idle);
  for (int i = 0; i < idle; ++i) {
    SUCCEEDS(cohort_recv(untouched.data(), 1, COHORT_INT32, i == idle / 2 ? COHORT_ANY_RANK : previous, 1 + i, nullptr,
                         group, &requests[static_cast<size_t>(i)]));
  }
  // At a second for each poll, this would outlast any launcher's limit.
  for (int step = 0; step < 2000; ++step) {
    int value = step + rank;
    SUCCEEDS(cohort_sendrecv(&value, 1, next, &value, 1, previous, COHORT_INT32, 0, nullptr, group, nullptr));
    BOOST_TEST(value == step + previous);
  }
  for (cohort_request_t &request : requests) FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
  HOLDS(untouched, -1);
}
