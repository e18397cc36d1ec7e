// Probes, finishing any of several requests, a message's route, and a group's communicator. Needs two ranks or more.
#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <numeric>
#include <thread>

#include "tests/parallel/batching.hpp"
#include "tests/parallel/messaging.hpp"
#include "tests/parallel/process.hpp"

using namespace cohort::test;

namespace {

struct Inquiry : BatchRing {
  cohort_envelope_t envelope{};
  int found = -1;
  size_t index = 0;
  int done = -1;

  void barrier() const { SUCCEEDS(cohort_barrier(group, nullptr)); }
  cohort_request_t start_send(const Buffer &data, size_t bytes, int to, int tag) const {
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_send(data.data(), bytes, COHORT_BYTE, to, tag, group, &request));
    return request;
  }
  cohort_request_t start_receive(int &value, int from, int tag) const {
    cohort_request_t request = nullptr;
    SUCCEEDS(cohort_recv(&value, 1, COHORT_INT32, from, tag, nullptr, group, &request));
    return request;
  }
  void send(int value, int to, int tag) const {
    SUCCEEDS(cohort_send(&value, 1, COHORT_INT32, to, tag, group, nullptr));
  }
  void expect_nothing(int from, int tag) {
    SUCCEEDS(cohort_iprobe(COHORT_BYTE, from, tag, &found, &envelope, group));
    BOOST_TEST(found == 0);
  }
};

Group group_with_timeout(double seconds) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.timeout_seconds = seconds;
  return group_of({0, 1}, &options);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(probing, Inquiry)

BOOST_AUTO_TEST_CASE(a_probe_gives_the_size_and_leaves_the_message) {
  for (const size_t count : {0, 1, 5, 1024, 1025, 9000, 300000}) {
    const size_t bytes = 8 * count;
    const Buffer out(message(count + static_cast<size_t>(rank), bytes));
    cohort_request_t request = start_send(out, bytes, next, 4);
    for (const int from : {previous, COHORT_ANY_RANK}) {
      for (const int tag : {4, COHORT_ANY_TAG}) {
        SUCCEEDS(cohort_probe(COHORT_FLOAT64, from, tag, &envelope, group));
        expect_envelope(envelope, {previous, 4, count});
        SUCCEEDS(cohort_iprobe(COHORT_BYTE, from, tag, &found, &envelope, group));
        BOOST_TEST(found == 1);
        expect_envelope(envelope, {previous, 4, bytes});
      }
    }
    SUCCEEDS(cohort_probe(COHORT_BYTE, previous, 4, nullptr, group));
    SUCCEEDS(cohort_iprobe(COHORT_BYTE, previous, 4, &found, nullptr, group));
    BOOST_TEST(found == 1);
    expect_nothing(previous, 5);
    expect_nothing(rank, 4);
    SUCCEEDS(cohort_iprobe(COHORT_BYTE, COHORT_ANY_RANK, COHORT_ANY_TAG, &found, nullptr, world()));
    BOOST_TEST(found == 0);

    const Buffer in{Bytes(bytes)};
    SUCCEEDS(cohort_recv(in.data(), count, COHORT_FLOAT64, previous, 4, nullptr, group, nullptr));
    in.expect_bytes("the message", message(count + static_cast<size_t>(previous), bytes));
    SUCCEEDS(cohort_wait(&request));
    expect_nothing(COHORT_ANY_RANK, COHORT_ANY_TAG);
    barrier();
  }
}

BOOST_AUTO_TEST_CASE(polling_alone_finds_a_message) {
  const Buffer data{Bytes(mebibyte)};
  for (const int to : {next, rank}) {
    const int from = to == rank ? rank : previous;
    cohort_request_t request = start_send(data, mebibyte, to, 0);
    for (found = 0; found == 0; std::this_thread::yield())
      SUCCEEDS(cohort_iprobe(COHORT_BYTE, from, 0, &found, &envelope, group));
    expect_envelope(envelope, {from, 0, mebibyte});
    SUCCEEDS(cohort_recv(Bytes(mebibyte).data(), mebibyte, COHORT_BYTE, from, 0, nullptr, group, nullptr));
    SUCCEEDS(cohort_wait(&request));
  }
}

BOOST_AUTO_TEST_CASE(a_probe_sees_what_the_next_receive_would_take) {
  const Buffer data{Bytes(mebibyte)};
  const Buffer in{Bytes(mebibyte)};
  int first = -1;
  std::array requests{start_receive(first, previous, 1), start_send(data, 4, next, 1),
                      start_send(data, mebibyte, next, 1), start_send(data, 3, next, 2), start_send(data, 2, next, 1)};
  SUCCEEDS(cohort_probe(COHORT_BYTE, previous, 2, &envelope, group));
  expect_envelope(envelope, {previous, 2, 3});
  for (const cohort_envelope_t &wanted :
       {cohort_envelope_t{previous, 1, mebibyte}, {previous, 2, 3}, {previous, 1, 2}}) {
    SUCCEEDS(cohort_probe(COHORT_BYTE, previous, COHORT_ANY_TAG, &envelope, group));
    expect_envelope(envelope, wanted);
    SUCCEEDS(cohort_recv(in.data(), mebibyte, COHORT_BYTE, previous, COHORT_ANY_TAG, &envelope, group, nullptr));
    expect_envelope(envelope, wanted);
  }
  SUCCEEDS(cohort_wait_all(requests.data(), requests.size()));
  BOOST_TEST(first == 0);
}

BOOST_AUTO_TEST_CASE(no_rank_is_found_at_once) {
  envelope = {1, 2, 3};
  SUCCEEDS(cohort_probe(COHORT_INT32, COHORT_NO_RANK, 0, &envelope, group));
  expect_envelope(envelope, {COHORT_NO_RANK, COHORT_ANY_TAG, 0});
  envelope = {1, 2, 3};
  SUCCEEDS(cohort_iprobe(COHORT_INT32, COHORT_NO_RANK, 0, &found, &envelope, group));
  BOOST_TEST(found == 1);
  expect_envelope(envelope, {COHORT_NO_RANK, COHORT_ANY_TAG, 0});
}

BOOST_AUTO_TEST_CASE(a_message_that_ends_inside_an_element_stays) {
  const Buffer out(message(1, 10));
  cohort_request_t request = start_send(out, 10, next, 6);
  FAILS(cohort_probe(COHORT_INT32, COHORT_ANY_RANK, COHORT_ANY_TAG, &envelope, group), COHORT_ERR_TRUNCATED);
  BOOST_TEST((envelope.rank == previous && envelope.tag == 6));
  envelope = {};
  FAILS(cohort_iprobe(COHORT_INT32, previous, 6, &found, &envelope, group), COHORT_ERR_TRUNCATED);
  BOOST_TEST((found == 1 && envelope.rank == previous && envelope.tag == 6));
  const Buffer in{Bytes(10)};
  SUCCEEDS(cohort_recv(in.data(), 10, COHORT_BYTE, previous, 6, nullptr, group, nullptr));
  in.expect_bytes("the message", message(1, 10));
  SUCCEEDS(cohort_wait(&request));
}

BOOST_AUTO_TEST_CASE(refusals) {
  const auto refused = [&](cohort_dtype_t dtype, int from, int tag, cohort_group_t in, cohort_result_t result) {
    FAILS(cohort_probe(dtype, from, tag, &envelope, in), result);
    FAILS(cohort_iprobe(dtype, from, tag, &found, &envelope, in), result);
  };
  refused(0, previous, 0, group, COHORT_ERR_ARGUMENT);
  for (const int from : {size, -1, -4}) refused(COHORT_BYTE, from, 0, group, COHORT_ERR_ARGUMENT);
  for (const int tag : {-2, COHORT_MAX_TAG + 1}) refused(COHORT_BYTE, previous, tag, group, COHORT_ERR_ARGUMENT);
  refused(COHORT_BYTE, previous, 0, nullptr, COHORT_ERR_STATE);
  FAILS(cohort_iprobe(COHORT_BYTE, previous, 0, nullptr, &envelope, group), COHORT_ERR_ARGUMENT);
  begin();
  refused(COHORT_BYTE, previous, 0, group, COHORT_ERR_STATE);
  cohort_batch_end(group, nullptr);
  expect_usable(group);
}

BOOST_AUTO_TEST_CASE(a_probe_obeys_the_timeout) {
  const Warnings hushed;
  const Group limited = group_with_timeout(0.2);
  if (rank == 0) {
    FAILS(cohort_probe(COHORT_BYTE, 1, 0, &envelope, limited), COHORT_ERR_TIMEOUT);
    FAILS(cohort_iprobe(COHORT_BYTE, 1, 0, &found, &envelope, limited), COHORT_ERR_TIMEOUT);
  }
  barrier();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(any_of_several, Inquiry)

BOOST_AUTO_TEST_CASE(null_requests_give_no_index) {
  std::array<cohort_request_t, 3> requests{};
  for (const size_t count : {0, 3}) {
    cohort_request_t *list = count == 0 ? nullptr : requests.data();
    index = 0;
    SUCCEEDS(cohort_wait_any(list, count, &index));
    BOOST_TEST(index == COHORT_NO_INDEX);
    index = 0;
    done = 0;
    SUCCEEDS(cohort_test_any(list, count, &index, &done));
    BOOST_TEST((index == COHORT_NO_INDEX && done == 1));
  }
}

BOOST_AUTO_TEST_CASE(only_the_finished_one_is_taken) {
  std::array<int, 4> values{};
  std::array<cohort_request_t, 4> requests{};
  for (const int i : {0, 2, 3}) requests.at(i) = start_receive(values.at(i), previous, i);
  for (const int i : {2, 3, 0}) {
    auto others = requests;
    SUCCEEDS(cohort_test_any(requests.data(), requests.size(), &index, &done));
    BOOST_TEST((index == COHORT_NO_INDEX && done == 0 && requests == others));
    barrier();
    send(10 + i, next, i);
    if (i != 3) SUCCEEDS(cohort_wait_any(requests.data(), requests.size(), &index));
    while (i == 3 && done == 0) SUCCEEDS(cohort_test_any(requests.data(), requests.size(), &index, &done));
    others.at(i) = nullptr;
    BOOST_TEST(index == static_cast<size_t>(i));
    BOOST_TEST((values.at(i) == 10 + i && requests == others));
  }
}

BOOST_AUTO_TEST_CASE(the_lowest_index_comes_first_with_its_own_result) {
  std::array<int, 4> values{};
  std::array<cohort_request_t, 4> requests{};
  for (const int i : {3, 1, 2, 0}) requests.at(i) = start_receive(values.at(i), rank, i);
  for (const int i : {3, 2, 1, 0})
    SUCCEEDS(cohort_send(std::array{7, 8}.data(), i % 3 == 0 ? 1 : 2, COHORT_INT32, rank, i, group, nullptr));
  barrier();
  for (size_t i = 0; i < requests.size(); ++i) {
    const cohort_result_t wanted = i % 3 == 0 ? COHORT_SUCCESS : COHORT_ERR_TRUNCATED;
    done = 0;
    if (i < 2) FAILS(cohort_wait_any(requests.data(), requests.size(), &index), wanted);
    if (i >= 2) FAILS(cohort_test_any(requests.data(), requests.size(), &index, &done), wanted);
    BOOST_TEST(index == i);
    BOOST_TEST((requests[i] == nullptr && values[i] == 7 && done == (i >= 2)));
  }
}

BOOST_AUTO_TEST_CASE(requests_of_any_kind_and_group) {
  int never = 0;
  int one = 1;
  int total = 0;
  int shifted = -1;
  begin();
  shift(&rank, &shifted);
  const Plan plan(group);
  std::array<cohort_request_t, 3> requests{start_receive(never, previous, 9)};
  SUCCEEDS(cohort_allreduce(&one, &total, 1, COHORT_INT32, COHORT_SUM, world(), &requests[1]));
  SUCCEEDS(cohort_plan_start(plan, &requests[2]));
  while (requests[1] != nullptr || requests[2] != nullptr) {
    const auto before = requests;
    SUCCEEDS(cohort_wait_any(requests.data(), requests.size(), &index));
    BOOST_TEST((index != 0 && before.at(index) != nullptr && requests.at(index) == nullptr));
  }
  BOOST_TEST((total == size && shifted == previous));
  FAILS(cohort_cancel(requests.data()), COHORT_ERR_CANCELLED);
}

BOOST_AUTO_TEST_CASE(refusals_leave_the_requests_alone) {
  int never = 0;
  cohort_request_t request = start_receive(never, previous, 0);
  FAILS(cohort_wait_any(nullptr, 1, &index), COHORT_ERR_ARGUMENT);
  FAILS(cohort_wait_any(&request, 1, nullptr), COHORT_ERR_ARGUMENT);
  FAILS(cohort_test_any(nullptr, 1, &index, &done), COHORT_ERR_ARGUMENT);
  FAILS(cohort_test_any(&request, 1, nullptr, &done), COHORT_ERR_ARGUMENT);
  FAILS(cohort_test_any(&request, 1, &index, nullptr), COHORT_ERR_ARGUMENT);
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
}

BOOST_AUTO_TEST_CASE(a_timeout_ends_the_wait) {
  const Warnings hushed;
  const Group limited = group_with_timeout(0.2);
  if (rank == 0) {
    int never = 0;
    std::array<cohort_request_t, 2> requests{start_receive(never, previous, 0)};
    SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, 1, 0, nullptr, limited, &requests[1]));
    FAILS(cohort_wait_any(requests.data(), requests.size(), &index), COHORT_ERR_TIMEOUT);
    BOOST_TEST((index == 1 && requests[1] == nullptr));
    FAILS(cohort_cancel(requests.data()), COHORT_ERR_CANCELLED);
  }
  barrier();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(message_routes, Inquiry)

// Only rank 0 asks.
BOOST_AUTO_TEST_CASE(each_peer_and_size_has_one) {
  Group node;
  SUCCEEDS(cohort_group_split_level(group, COHORT_LEVEL_NODE, nullptr, node.out()));
  const std::vector<int64_t> neighbours = from_each(node, rank);
  const bool has_shm = route_of(node).transport == std::string("shm");
  for (int to = 0; rank == 0 && to < size; ++to) {
    const bool near = has_shm && std::ranges::count(neighbours, to) != 0;
    for (const size_t bytes : {size_t{0}, size_t{8}, 16 * mebibyte}) {
      const cohort_route_t route = message_route(group, to, bytes);
      const std::string algorithm = route.algorithm;
      BOOST_TEST(route.transport == std::string(to == rank ? "self" : near ? "shm" : "mpi"));
      if (!near || algorithm != "single_copy" || bytes <= 8)
        BOOST_TEST(algorithm == (to == rank ? "copy" : bytes <= 8 ? "eager" : "rendezvous"));
      BOOST_TEST(std::string(route.reason).find(' ') != std::string::npos);
      BOOST_TEST(route.mpi_is_faster == 0);
    }
  }
  expect_usable(group);
}

BOOST_AUTO_TEST_CASE(refusals) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  cohort_route_t blank{};
  const cohort_memory_t host = COHORT_MEMORY_HOST;
  for (const int to : {size, -1, COHORT_ANY_RANK})
    FAILS(cohort_query_message_route(to, 1, COHORT_BYTE, host, group, &route), COHORT_ERR_ARGUMENT);
  FAILS(cohort_query_message_route(next, 1, 0, host, group, &route), COHORT_ERR_ARGUMENT);
  FAILS(cohort_query_message_route(next, SIZE_MAX, COHORT_INT32, host, group, &route), COHORT_ERR_ARGUMENT);
  FAILS(cohort_query_message_route(next, 1, COHORT_BYTE, static_cast<cohort_memory_t>(3), group, &route),
        COHORT_ERR_ARGUMENT);
  FAILS(cohort_query_message_route(next, 1, COHORT_BYTE, host, nullptr, &route), COHORT_ERR_STATE);
  FAILS(cohort_query_message_route(next, 1, COHORT_BYTE, host, group, nullptr), COHORT_ERR_ARGUMENT);
  FAILS(cohort_query_message_route(next, 1, COHORT_BYTE, host, group, &blank), COHORT_ERR_ARGUMENT);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(to_mpi, Inquiry)

BOOST_AUTO_TEST_CASE(the_communicator_has_the_groups_order_and_outlives_it) {
  for (const int members : {size, size - 1, 1}) {
    std::vector<int> wanted(static_cast<size_t>(members));
    std::iota(wanted.rbegin(), wanted.rend(), 0);
    MPI_Comm comm = MPI_COMM_NULL;
    if (const Group reversed = group_of(wanted); reversed != nullptr) SUCCEEDS(cohort_group_to_mpi(reversed, &comm));
    if (rank >= members) continue;
    std::vector<int> ranks(wanted.size());
    MPI_Allgather(&rank, 1, MPI_INT, ranks.data(), 1, MPI_INT, comm);
    BOOST_TEST(ranks == wanted);
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm, &handler);
    BOOST_TEST((handler == MPI_ERRORS_ARE_FATAL));
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&comm);
  }
}

BOOST_AUTO_TEST_CASE(its_messages_and_the_groups_stay_apart) {
  MPI_Comm comm = MPI_COMM_NULL;
  int cohorts = -1;
  int programs = -1;
  cohort_request_t request = start_receive(cohorts, COHORT_ANY_RANK, COHORT_ANY_TAG);
  SUCCEEDS(cohort_group_to_mpi(group, &comm));
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &programs, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
  send(100 + rank, next, 0);
  SUCCEEDS(cohort_wait(&request));
  BOOST_TEST((programs == previous && cohorts == 100 + previous));
  MPI_Comm_free(&comm);
  expect_usable(group);
}

BOOST_AUTO_TEST_CASE(a_failure_leaves_no_communicator) {
  MPI_Comm comm = MPI_COMM_WORLD;
  const auto refused = [&](cohort_group_t of, cohort_result_t result) {
    comm = MPI_COMM_WORLD;
    FAILS(cohort_group_to_mpi(of, &comm), result);
    BOOST_TEST((comm == MPI_COMM_NULL));
  };
  refused(nullptr, COHORT_ERR_STATE);
  if (rank == 1) FAILS(cohort_group_to_mpi(group, nullptr), COHORT_ERR_ARGUMENT);
  if (rank != 1) refused(group, COHORT_ERR_ARGUMENT);
  expect_usable(group);

  const Warnings hushed;
  const Group broken = group_of({rank});
  SUCCEEDS(cohort_group_abort(broken));
  refused(broken, COHORT_ERR_ABORTED);
}

BOOST_AUTO_TEST_SUITE_END()
