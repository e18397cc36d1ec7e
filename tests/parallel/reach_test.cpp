// Messages within a node whose kernel does, or doesn't, let one process copy to and from another.
#include "tests/parallel/reach.hpp"

#include <unistd.h>

#include <boost/test/unit_test.hpp>

#include "tests/parallel/exchange_trial.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

// Between rank 1 and each of the others, both ways.
void expect_large_messages_by(cohort_group_t group, const std::string &algorithm) {
  for (int to = 0; to < world_size(); ++to) {
    if ((to == 1) == (world_rank() == 1)) continue;
    BOOST_TEST(message_route(group, to, 16 * mebibyte).transport == "shm");
    BOOST_TEST(message_algorithm(group, to, 16 * mebibyte) == algorithm);
  }
}

void forbid_beforehand(bool here) {
  const bool forbidden = forbid_reaching_on(here);
  if (forbidden) expect_large_messages_by(world(), "rendezvous");
  exchange_every_size(world());
  if (forbidden) expect_large_messages_by(world(), "rendezvous");
}

void forbid_later(bool here) {
  const Group unused = first_ranks(world_size());
  exchange_every_size(world());
  const bool forbidden = forbid_reaching_on(here);
  exchange_every_size(world());
  exchange_every_size(unused);

  const Group later = first_ranks(world_size());
  exchange_every_size(later);
  if (forbidden) expect_large_messages_by(later, "rendezvous");
}

// The side that waits would copy the message, and finds out only then that it can't.
void forbid_in_flight(int waiter) {
  const TwoRanks job;
  const size_t bytes = 4 * mebibyte;
  exchange_every_size(job.group);
  const Buffer data(job.rank == 0 ? message(1, bytes) : Bytes(bytes));
  cohort_request_t request = nullptr;
  const auto start = [&] {
    SUCCEEDS(job.rank == 0 ? cohort_send(data.data(), bytes, COHORT_BYTE, 1, 0, job.group, &request)
                           : cohort_recv(data.data(), bytes, COHORT_BYTE, 0, 0, nullptr, job.group, &request));
  };
  if (job.rank != waiter) start();
  forbid_reaching_on(true);
  if (job.rank == waiter) {
    start();
    for (int polls = 0, done = 0; polls < 1000; ++polls) SUCCEEDS(cohort_test(&request, &done));
  }
  TwoRanks::meet();
  SUCCEEDS(cohort_wait(&request));
  data.expect_bytes("the message", message(1, bytes));
}

// Sends past the budget are announced, and more of them end here than the ring has room to say.
void finish_more_than_can_be_reported() {
  const TwoRanks job;
  forbid_reaching_on(true);
  constexpr int unmatched = 40;
  const Buffer data(Bytes(64 * kibibyte));
  std::vector<cohort_request_t> large(unmatched);
  std::vector<cohort_request_t> empty(40);
  if (job.rank == 0) {
    for (cohort_request_t &request : large)
      SUCCEEDS(cohort_send(data.data(), 64 * kibibyte, COHORT_BYTE, 1, 1, job.group, &request));
    for (int done = 0; !job.has_turn();) SUCCEEDS(cohort_test(&large.back(), &done));
    for (cohort_request_t &request : empty) SUCCEEDS(cohort_send(nullptr, 0, COHORT_BYTE, 1, 2, job.group, &request));
    usleep(300000);
    SUCCEEDS(cohort_wait_all(empty.data(), empty.size()));
    job.pass_turn();
    SUCCEEDS(cohort_wait_all(large.data(), large.size()));
    return;
  }
  const double start = MPI_Wtime();
  for (int found = 0; MPI_Wtime() < start + 0.2;)
    SUCCEEDS(cohort_iprobe(COHORT_BYTE, 0, 3, &found, nullptr, job.group));
  job.pass_turn();
  for (size_t i = 0; i < empty.size(); ++i)
    SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, 0, 2, nullptr, job.group, nullptr));
  job.await_turn();
  for (int i = 0; i < unmatched; ++i)
    SUCCEEDS(cohort_recv(data.data(), 64 * kibibyte, COHORT_BYTE, 0, 1, nullptr, job.group, nullptr));
}

}  // namespace

// Each case needs a job of its own, of two ranks or more on one node, whose MPI does without process_vm_readv.
BOOST_AUTO_TEST_SUITE(reach, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(as_the_kernel_has_it) {
  expect_large_messages_by(world(), ranks_reach_each_other() ? "single_copy" : "rendezvous");
  exchange_every_size(world());
}

BOOST_AUTO_TEST_CASE(forbidden_on_one_rank) { forbid_beforehand(world_rank() == 1); }
BOOST_AUTO_TEST_CASE(forbidden_on_all_ranks) { forbid_beforehand(true); }
BOOST_AUTO_TEST_CASE(forbidden_later_on_one_rank) { forbid_later(world_rank() == 1); }
BOOST_AUTO_TEST_CASE(forbidden_later_on_all_ranks) { forbid_later(true); }

BOOST_AUTO_TEST_CASE(forbidden_to_patterns) {
  exchange_patterns_of_every_size(world());
  forbid_reaching_on(world_rank() == 1);
  exchange_patterns_of_every_size(world());
  forbid_reaching_on(true);
  exchange_patterns_of_every_size(first_ranks(world_size()));
}

// These need exactly two ranks.
BOOST_AUTO_TEST_CASE(forbidden_after_the_send_has_started) { forbid_in_flight(1); }
BOOST_AUTO_TEST_CASE(forbidden_after_the_receive_has_started) { forbid_in_flight(0); }
BOOST_AUTO_TEST_CASE(a_send_ends_once_its_receive_has) { finish_more_than_can_be_reported(); }

BOOST_AUTO_TEST_SUITE_END()

// It needs more than 16 ranks.
BOOST_AUTO_TEST_CASE(large_blocks_among_many_ranks_are_copied_once, *boost::unit_test::disabled()) {
  constexpr size_t count = 4099;
  const auto ranks = static_cast<size_t>(world_size());
  const auto expect_blocks_by = [&](cohort_group_t group, const std::string &algorithm) {
    for (const cohort_collective_t collective : {COHORT_SCATTER, COHORT_ALLTOALL}) {
      Call call = plain_call(collective, count, ranks);
      call.root = 3;
      run(call, group);
      call.in_place.assign(ranks, false);
      call.in_place[3] = true;
      run(call, group);
      BOOST_TEST(route_of(group, collective, count).algorithm == algorithm);
    }
  };
  expect_blocks_by(world(), ranks_reach_each_other() ? "single_copy" : "pipelined");
  BOOST_TEST(route_of(world(), COHORT_ALLTOALL, count / 2).algorithm == "pipelined");
  if (forbid_reaching_on(world_rank() == 1)) expect_blocks_by(world(), "pipelined");
}
