// cohort_group_synchronize, and calls beside a capture. They need two ranks or more.
#include <boost/test/unit_test.hpp>

#include "cohort_mpi.h"
#include "tests/gpu/gpu.hpp"
#include "tests/parallel/batching.hpp"
#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

BOOST_FIXTURE_TEST_SUITE(stream_waits, GroupOnStream)

BOOST_AUTO_TEST_CASE(the_wait_covers_pending_collectives_and_the_programs_work) {
  const Array values{1};
  cohort_request_t request = nullptr;
  std::atomic<bool> has_run = false;
  SUCCEEDS(sum(values, &request));
  SUCCEEDS(cohort_group_synchronize(group));
  int done = 0;
  SUCCEEDS(cohort_test(&request, &done));
  BOOST_TEST(done == 1);
  CUDA(cudaLaunchHostFunc(
      stream, [](void *flag) { *static_cast<std::atomic<bool> *>(flag) = true; }, &has_run));
  SUCCEEDS(cohort_group_synchronize(group));
  BOOST_TEST(has_run);
  HOLDS(values, size);
}

// Rank 1 makes its call only once it has a message, which rank 0 has yet to copy from its GPU.
BOOST_AUTO_TEST_CASE(the_wait_keeps_requests_moving) {
  const Array values{1};
  SUCCEEDS(sum(values));
  const Bytes sent = random_bytes(300000, 1);
  const Buffer message(world_rank() == 0 ? sent : Bytes(sent.size()));
  SUCCEEDS(cohort_group_synchronize(group));
  cohort_request_t request = nullptr;
  if (world_rank() == 0) SUCCEEDS(cohort_send(message.data(), sent.size(), COHORT_BYTE, 1, 0, group, &request));
  if (world_rank() == 1) SUCCEEDS(cohort_recv(message.data(), sent.size(), COHORT_BYTE, 0, 0, nullptr, group, nullptr));
  SUCCEEDS(sum(values));
  SUCCEEDS(cohort_group_synchronize(group));
  MPI_Barrier(MPI_COMM_WORLD);
  SUCCEEDS(cohort_wait(&request));
  HOLDS(values, size * size);
  if (world_rank() < 2) message.expect_bytes("the message", sent);
}

BOOST_AUTO_TEST_CASE(the_wait_is_refused_in_a_capture_and_in_a_batch) {
  const Graph graph(stream, [&] { FAILS(cohort_group_synchronize(group), COHORT_ERR_UNSUPPORTED, "captured"); });
  SUCCEEDS(cohort_batch_begin(group));
  FAILS(cohort_group_synchronize(group), COHORT_ERR_STATE, "batch");
  end(group, blocking);
  FAILS(cohort_group_synchronize(nullptr), COHORT_ERR_STATE);
  SUCCEEDS(cohort_group_synchronize(group));
  // Without a stream there is nothing to wait for.
  const Hold hold(stream);
  SUCCEEDS(cohort_group_set_stream(group, nullptr));
  SUCCEEDS(cohort_group_synchronize(group));
}

BOOST_AUTO_TEST_CASE(a_call_runs_beside_the_capture_of_another_stream) {
  const Array values{1, 2};
  const Buffer terms(Bytes(size_t{3} << 20));
  double exact = 1;
  const ProgramStream other;
  const Graph graph(other, [&] {
    SUCCEEDS(sum(values));
    SUCCEEDS(cohort_exact_sum(terms.data(), &exact, 100, COHORT_FLOAT64, group, nullptr));
    // A size of which the pool has no block.
    const int next = (world_rank() + 1) % world_size();
    const int previous = (world_rank() + world_size() - 1) % world_size();
    SUCCEEDS(cohort_sendrecv(terms.data(), size_t{3} << 20, next, terms.data(), size_t{3} << 20, previous, COHORT_BYTE,
                             0, nullptr, group, nullptr));
    SUCCEEDS(cohort_group_synchronize(group));
  });
  BOOST_TEST(exact == 0);
  HOLDS(values, size, 2);
}

BOOST_AUTO_TEST_SUITE_END()

// For NCCL. The calls have returned by the time they fail.
BOOST_AUTO_TEST_SUITE(stream_failures)

BOOST_AUTO_TEST_CASE(the_wait_times_out_and_names_the_rank_that_stays_away) {
  const Warnings warnings;
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE, nullptr, 2);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const Array values{1};
  const auto sum = [&] {
    return cohort_allreduce(values.data(), values.data(), 1, COHORT_INT32, COHORT_SUM, group, nullptr);
  };
  SUCCEEDS(sum());
  CUDA(cudaStreamSynchronize(stream));
  if (world_rank() == 0) {
    SUCCEEDS(sum());
    FAILS(cohort_group_synchronize(group), COHORT_ERR_TIMEOUT, "allreduce", "rank 1", "not arrived");
    CUDA(cudaStreamSynchronize(stream));
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

BOOST_AUTO_TEST_CASE(the_wait_times_out_before_any_collective) {
  const Warnings warnings;
  const ProgramStream stream;
  const Group group = group_for(COHORT_MEMORY_DEVICE, nullptr, 1);
  SUCCEEDS(cohort_group_set_stream(group, stream));
  const Hold hold(stream);
  FAILS(cohort_group_synchronize(group), COHORT_ERR_TIMEOUT, "the wait for the stream");
}

BOOST_AUTO_TEST_CASE(a_timeout_names_the_exchange_that_holds_a_collective_up) {
  const Warnings warnings;
  const Group group = group_for(COHORT_MEMORY_DEVICE, nullptr, 2);
  const Pattern halo(periodic_halo({6, 5}, 1, world_size()), group);
  const ExchangeTrial trial({}, halo);
  trial.start(nullptr);
  if (world_rank() == 0) {
    cohort_request_t request = nullptr;
    trial.start(&request);
    FAILS(cohort_barrier(group, nullptr), COHORT_ERR_TIMEOUT, "an exchange on group");
    FAILS(cohort_wait(&request), COHORT_ERR_TIMEOUT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

BOOST_FIXTURE_TEST_CASE(the_wait_ends_when_another_rank_aborts, GroupOnStream) {
  const Warnings warnings;
  const Array values{1};
  SUCCEEDS(sum(values));
  SUCCEEDS(cohort_group_synchronize(group));
  if (world_rank() != 1) SUCCEEDS(sum(values));
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) SUCCEEDS(cohort_group_abort(group));
  BOOST_TEST(cohort_group_synchronize(group) >= COHORT_ERR_ABORTED);
  CUDA(cudaStreamSynchronize(stream));
}

BOOST_AUTO_TEST_SUITE_END()
