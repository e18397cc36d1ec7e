// Point-to-point calls and requests. Needs two ranks or more.
#include <array>
#include <boost/test/unit_test.hpp>
#include <deque>

#include "cohort_mpi.h"
#include "tests/parallel/trial.hpp"

using namespace cohort::test;

namespace {

// From well below any MPI's eager limit to well above it.
constexpr std::array<size_t, 4> message_sizes{1, 1000, 70001, 1 << 21};

Bytes payload(int from, size_t bytes) {
  return repeated(random_bytes(1021, static_cast<uint64_t>(from) + bytes), bytes);
}

std::string text_of(const cohort_envelope_t &envelope) {
  return std::to_string(envelope.count) + " from " + std::to_string(envelope.rank) + " with tag " +
         std::to_string(envelope.tag);
}

// Every rank sends to the next and receives from the previous, in a group that no other case's messages reach.
struct Ring {
  const int rank = world_rank();
  const int size = world_size();
  const int next = (rank + 1) % size;
  const int previous = (rank + size - 1) % size;
  const Group group = first_ranks(size);
  std::vector<cohort_request_t> requests;
  cohort_envelope_t envelope{};

  void start_send(const void *data, size_t count, cohort_dtype_t dtype, int to, int tag) {
    SUCCEEDS(cohort_send(data, count, dtype, to, tag, group, &requests.emplace_back()));
    BOOST_TEST(requests.back() != nullptr);
  }
  cohort_result_t receive(void *data, size_t count, cohort_dtype_t dtype, int from, int tag) {
    return cohort_recv(data, count, dtype, from, tag, &envelope, group, nullptr);
  }
  void finish() { SUCCEEDS(cohort_wait_all(requests.data(), requests.size())); }
  void barrier() const { SUCCEEDS(cohort_barrier(group, nullptr)); }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(messages, Ring)

BOOST_AUTO_TEST_CASE(a_receive_may_be_larger) {
  for (const size_t bytes : message_sizes) {
    const Buffer send(payload(rank, bytes));
    const Buffer recv(Bytes(bytes + 9));
    start_send(send.data(), bytes, COHORT_BYTE, next, COHORT_MAX_TAG);
    SUCCEEDS(receive(recv.data(), bytes + 9, COHORT_BYTE, previous, COHORT_MAX_TAG));
    finish();
    Bytes wanted = payload(previous, bytes);
    wanted.resize(bytes + 9);
    recv.expect_bytes("the message", wanted);
    send.expect_bytes("the send buffer", payload(rank, bytes));
    BOOST_TEST(text_of(envelope) == text_of({previous, COHORT_MAX_TAG, bytes}));
  }
}

BOOST_AUTO_TEST_CASE(a_smaller_receive_gets_the_prefix) {
  for (const size_t bytes : message_sizes) {
    for (const size_t room : {size_t{0}, bytes / 2, bytes - 1}) {
      for (const bool posted_first : {false, true}) {
        const Buffer send(payload(rank, bytes));
        const Buffer recv{Bytes(room)};
        cohort_request_t request = nullptr;
        if (!posted_first) start_send(send.data(), bytes, COHORT_BYTE, next, 3);
        if (!posted_first) barrier();
        SUCCEEDS(cohort_recv(recv.data(), room, COHORT_BYTE, previous, 3, &envelope, group, &request));
        if (posted_first) barrier();
        if (posted_first) start_send(send.data(), bytes, COHORT_BYTE, next, 3);
        FAILS(cohort_wait(&request), COHORT_ERR_TRUNCATED, std::to_string(bytes), std::to_string(room));
        BOOST_TEST(request == nullptr);
        finish();
        recv.expect_bytes("the prefix", repeated(payload(previous, bytes), room));
        BOOST_TEST(text_of(envelope) == text_of({previous, 3, bytes}));
      }
    }
  }
  expect_usable(group);
}

BOOST_AUTO_TEST_CASE(one_tag_keeps_its_order_at_any_size) {
  std::deque<Buffer> sent;
  std::deque<Buffer> received;
  const std::array<size_t, 6> sizes{1 << 20, 1, 0, 70001, 2, 1 << 19};
  std::array<cohort_envelope_t, sizes.size()> envelopes{};
  for (const size_t bytes : sizes)
    start_send(sent.emplace_back(payload(rank, bytes)).data(), bytes, COHORT_BYTE, next, 0);
  for (size_t i = 0; i < sizes.size(); ++i) {
    SUCCEEDS(cohort_recv(received.emplace_back(Bytes(sizes[i])).data(), sizes[i], COHORT_BYTE,
                         i % 2 == 0 ? previous : COHORT_ANY_RANK, 0, &envelopes[i], group, &requests.emplace_back()));
  }
  SUCCEEDS(cohort_wait(&requests.back()));
  finish();
  for (size_t i = 0; i < sizes.size(); ++i) {
    received[i].expect_bytes("a message in line", payload(previous, sizes[i]));
    BOOST_TEST(text_of(envelopes[i]) == text_of({previous, 0, sizes[i]}));
  }
}

BOOST_AUTO_TEST_CASE(tags_and_groups_keep_messages_apart) {
  const Array send{1, 2, 3};
  const Array recv{0, 0, 0};
  SUCCEEDS(cohort_send(send.at(2), 1, COHORT_INT32, next, 2, world(), &requests.emplace_back()));
  start_send(send.at(0), 1, COHORT_INT32, next, 1);
  start_send(send.at(1), 1, COHORT_INT32, next, 2);
  SUCCEEDS(receive(recv.at(0), 1, COHORT_INT32, previous, 2));
  SUCCEEDS(receive(recv.at(1), 1, COHORT_INT32, previous, 1));
  SUCCEEDS(cohort_recv(recv.at(2), 1, COHORT_INT32, previous, 2, nullptr, world(), nullptr));
  finish();
  HOLDS(recv, 2, 1, 3);
}

BOOST_AUTO_TEST_CASE(wildcards) {
  if (rank != 0) {
    const Array value{10.0 * rank, 1};
    SUCCEEDS(cohort_send(value.data(), 2, COHORT_INT32, 0, 100 + rank, group, nullptr));
    return;
  }
  int senders = 0;
  for (int i = 1; i < size; ++i) {
    const Array value{-1, -1, -1};
    SUCCEEDS(receive(value.data(), 3, COHORT_INT32, COHORT_ANY_RANK, COHORT_ANY_TAG));
    HOLDS(value, 10.0 * envelope.rank, 1, -1);
    BOOST_TEST(text_of(envelope) == text_of({envelope.rank, 100 + envelope.rank, 2}));
    senders += envelope.rank;
  }
  BOOST_TEST(senders == size * (size - 1) / 2);
}

// Across nodes, each of these receives waits on shared memory and on MPI at once, and must take only one message.
BOOST_AUTO_TEST_CASE(many_wildcards_take_each_message_once_and_in_order) {
  const std::array<size_t, 4> sizes{300000, 1, 0, 5000};
  for (const bool posted_first : {false, true}) {
    std::deque<Buffer> sent;
    std::deque<Buffer> received;
    std::vector<cohort_envelope_t> envelopes(sizes.size() * static_cast<size_t>(size));
    const auto send_all = [&] {
      for (size_t i = 0; i < sizes.size(); ++i) {
        const Buffer &message = sent.emplace_back(payload(rank, sizes[i]));
        for (int to = 0; to < size; ++to) start_send(message.data(), sizes[i], COHORT_BYTE, to, static_cast<int>(i));
      }
    };
    if (!posted_first) send_all();
    if (!posted_first) barrier();
    for (cohort_envelope_t &place : envelopes) {
      SUCCEEDS(cohort_recv(received.emplace_back(Bytes(sizes[0])).data(), sizes[0], COHORT_BYTE, COHORT_ANY_RANK,
                           COHORT_ANY_TAG, &place, group, &requests.emplace_back()));
    }
    if (posted_first) barrier();
    if (posted_first) send_all();
    finish();
    std::vector<size_t> seen(static_cast<size_t>(size));
    for (size_t i = 0; i < envelopes.size(); ++i) {
      const int from = envelopes[i].rank;
      const size_t turn = seen.at(static_cast<size_t>(from))++;
      BOOST_TEST(text_of(envelopes[i]) == text_of({from, static_cast<int>(turn), sizes.at(turn)}));
      Bytes wanted = payload(from, sizes[turn]);
      wanted.resize(sizes[0]);
      received[i].expect_bytes("a message from any rank", wanted);
    }
    barrier();
  }
}

BOOST_AUTO_TEST_CASE(sendrecv_apart_in_place_and_with_oneself) {
  for (const size_t bytes : message_sizes) {
    for (const int variant : {0, 1, 2, 3, 4, 5, 6, 7}) {
      const bool in_place = (variant & 1) != 0;
      const bool alone = (variant & 2) != 0;
      const bool blocking = (variant & 4) != 0;
      const int from = alone ? rank : previous;
      const Buffer send(payload(rank, bytes));
      const Buffer apart{Bytes(bytes)};
      const Buffer &recv = in_place ? send : apart;
      SUCCEEDS(cohort_sendrecv(send.data(), bytes, alone ? rank : next, recv.data(), bytes, from, COHORT_BYTE, 5,
                               &envelope, group, blocking ? nullptr : &requests.emplace_back()));
      finish();
      recv.expect_bytes("the shifted values", payload(from, bytes));
      BOOST_TEST(text_of(envelope) == text_of({from, 5, bytes}));
    }
  }
}

BOOST_AUTO_TEST_CASE(sending_to_oneself) {
  for (const size_t bytes : message_sizes) {
    const Buffer send(payload(rank, bytes));
    const Buffer first{Bytes(bytes)};
    start_send(send.data(), bytes, COHORT_BYTE, rank, 0);
    SUCCEEDS(receive(first.data(), bytes, COHORT_BYTE, rank, 0));
    const Buffer second{Bytes(bytes)};
    SUCCEEDS(
        cohort_recv(second.data(), bytes, COHORT_BYTE, COHORT_ANY_RANK, 0, nullptr, group, &requests.emplace_back()));
    SUCCEEDS(cohort_send(send.data(), bytes, COHORT_BYTE, rank, 0, group, nullptr));
    finish();
    first.expect_bytes("the message sent first", payload(rank, bytes));
    second.expect_bytes("the message received first", payload(rank, bytes));
  }
}

BOOST_AUTO_TEST_CASE(the_edges_of_a_grid) {
  const int to = next == 0 ? COHORT_NO_RANK : next;
  const int from = rank == 0 ? COHORT_NO_RANK : previous;
  const Array send{1.0 * rank};
  const Array recv{-1};
  envelope.count = 99;
  SUCCEEDS(cohort_sendrecv(send.data(), 1, to, recv.data(), 1, from, COHORT_INT32, 0, &envelope, group, nullptr));
  HOLDS(recv, rank - 1.0);
  BOOST_TEST(envelope.rank == from);
  BOOST_TEST(envelope.count == (rank == 0 ? 0U : 1U));

  auto *request = reinterpret_cast<cohort_request_t>(&envelope);
  SUCCEEDS(cohort_send(send.data(), 1, COHORT_INT32, COHORT_NO_RANK, 0, group, &request));
  BOOST_TEST(request == nullptr);
  request = reinterpret_cast<cohort_request_t>(&envelope);
  SUCCEEDS(cohort_recv(recv.data(), 1, COHORT_INT32, COHORT_NO_RANK, 0, nullptr, group, &request));
  BOOST_TEST(request == nullptr);
}

BOOST_AUTO_TEST_CASE(wildcard_receives_see_no_other_traffic) {
  int stray = 0;
  MPI_Request applications = MPI_REQUEST_NULL;
  MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &applications);
  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_recv(&stray, 1, COHORT_INT32, COHORT_ANY_RANK, COHORT_ANY_TAG, nullptr, group, &request));

  run_random_rounds(group, 600, 20, 1 << 12);
  Group child;
  SUCCEEDS(cohort_group_split(group, 0, 0, nullptr, child.out()));
  SUCCEEDS(cohort_sendrecv(nullptr, 0, next, nullptr, 0, previous, COHORT_BYTE, 0, nullptr, world(), nullptr));
  barrier();

  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
  MPI_Status status;
  int cancelled = 0;
  MPI_Cancel(&applications);
  MPI_Wait(&applications, &status);
  MPI_Test_cancelled(&status, &cancelled);
  BOOST_TEST(cancelled != 0);
  barrier();
}

BOOST_AUTO_TEST_CASE(cancelling) {
  const Array send{7};
  const Array recv{-1};
  cohort_request_t request = nullptr;
  SUCCEEDS(cohort_recv(recv.data(), 1, COHORT_INT32, previous, 0, nullptr, group, &request));
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
  BOOST_TEST(request == nullptr);
  barrier();

  // The cancelled receive takes nothing, and one whose message has come is past cancelling.
  const Array second{-1, -1};
  SUCCEEDS(cohort_recv(second.at(0), 1, COHORT_INT32, previous, 0, nullptr, group, &request));
  start_send(send.data(), 1, COHORT_INT32, next, 0);
  start_send(send.data(), 1, COHORT_INT32, next, 0);
  SUCCEEDS(receive(second.at(1), 1, COHORT_INT32, previous, 0));
  SUCCEEDS(cohort_cancel(&request));
  finish();
  HOLDS(recv, -1);
  HOLDS(second, 7, 7);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(pending, Ring)

BOOST_AUTO_TEST_CASE(null_requests_are_finished) {
  cohort_request_t request = nullptr;
  int done = 0;
  SUCCEEDS(cohort_wait(&request));
  SUCCEEDS(cohort_wait_all(&request, 1));
  SUCCEEDS(cohort_wait_all(nullptr, 0));
  SUCCEEDS(cohort_test(&request, &done));
  BOOST_TEST(done == 1);
}

// The others begin only once rank 0 has started every collective and told them so.
BOOST_AUTO_TEST_CASE(starting_a_call_waits_for_no_peer) {
  if (rank != 0) SUCCEEDS(receive(nullptr, 0, COHORT_BYTE, 0, 0));
  std::deque<Trial> trials;
  for (const size_t count : {1, 40000}) {
    for (const Shape &shape : all_shapes()) {
      trials.emplace_back(plain_call(shape.collective, count, static_cast<size_t>(size)), group)
          .start(&requests.emplace_back());
    }
  }
  if (rank == 0) {
    int done = 0;
    for (int polls = 0; polls < 100 && done == 0; ++polls) SUCCEEDS(cohort_test(requests.data(), &done));
    BOOST_TEST(done == 0, "a barrier finished before all ranks had entered it");
    for (int peer = 1; peer < size; ++peer) start_send(nullptr, 0, COHORT_BYTE, peer, 0);
  }
  finish();
  for (const Trial &trial : trials) trial.expect_result();
}

BOOST_AUTO_TEST_CASE(testing_alone_finishes_a_request) {
  Trial trial(plain_call(COHORT_ALLREDUCE, 100000, 0), group);
  trial.start(&requests.emplace_back());
  for (int done = 0; done == 0;) SUCCEEDS(cohort_test(requests.data(), &done));
  trial.expect_result();
}

// Rank 0 waits for something that its peers send only after a collective of another group has finished.
BOOST_AUTO_TEST_CASE(any_wait_advances_every_request) {
  for (const bool in_a_collective : {false, true}) {
    Trial trial(plain_call(COHORT_ALLREDUCE, 500000, 0), world());
    trial.start(&requests.emplace_back());
    if (rank != 0) finish();
    if (in_a_collective) {
      barrier();
    } else if (rank < 2) {
      SUCCEEDS(cohort_sendrecv(nullptr, 0, 1 - rank, nullptr, 0, 1 - rank, COHORT_BYTE, 0, nullptr, group, nullptr));
    }
    finish();
    trial.expect_result();
  }
}

BOOST_AUTO_TEST_CASE(groups_may_start_calls_in_different_orders) {
  std::array<Trial, 2> trials{Trial(plain_call(COHORT_ALLTOALL, 50000, 0), world()),
                              Trial(plain_call(COHORT_SCAN, 200000, 0), group)};
  trials[rank % 2].start(&requests.emplace_back());
  trials[1 - rank % 2].start(&requests.emplace_back());
  for (cohort_request_t &request : requests) SUCCEEDS(cohort_wait(&request));
  for (const Trial &trial : trials) trial.expect_result();
}

// A root that only sends can run far ahead of the others.
BOOST_AUTO_TEST_CASE(thousands_of_calls_stay_in_order) {
  constexpr size_t calls = 3000;
  const Bytes wanted = payload(0, calls);
  for (const bool blocking : {true, false}) {
    const Buffer values(payload(rank, calls));
    for (std::byte *value = values.data(); value != values.data() + calls; ++value) {
      SUCCEEDS(cohort_broadcast(value, value, 1, COHORT_BYTE, 0, group, blocking ? nullptr : &requests.emplace_back()));
    }
    finish();
    values.expect_bytes("the broadcast values", wanted);
  }
}

BOOST_AUTO_TEST_CASE(a_call_reads_what_the_one_before_it_wrote) {
  for (const size_t count : {1, 100000}) {
    const Buffer values(repeated(encode(COHORT_INT32, {1}), 4 * count));
    for (int i = 0; i < 3; ++i) {
      SUCCEEDS(cohort_allreduce(values.data(), values.data(), count, COHORT_INT32, COHORT_SUM, group,
                                &requests.emplace_back()));
    }
    finish();
    values.expect_bytes("the sum of sums", repeated(encode(COHORT_INT32, {1.0 * size * size * size}), 4 * count));
  }
}

BOOST_AUTO_TEST_CASE(an_operator_may_be_destroyed_while_in_use) {
  const double factor = 2;
  const Array value({3}, COHORT_FLOAT64);
  cohort_op_t op = 0;
  SUCCEEDS(cohort_op_create_premul_sum(&factor, COHORT_FLOAT64, &op));
  SUCCEEDS(cohort_allreduce(value.data(), value.data(), 1, COHORT_FLOAT64, op, group, &requests.emplace_back()));
  SUCCEEDS(cohort_op_destroy(&op));
  finish();
  HOLDS(value, 6.0 * size);
}

BOOST_AUTO_TEST_CASE(wait_all_finishes_all_and_reports_a_failure) {
  const Array send{1, 2};
  const Array recv{0, 0, 0};
  SUCCEEDS(cohort_recv(recv.at(0), 1, COHORT_INT32, previous, 0, nullptr, group, &requests.emplace_back()));
  SUCCEEDS(cohort_recv(recv.at(1), 2, COHORT_INT32, previous, 0, nullptr, group, &requests.emplace_back()));
  for (int i = 0; i < 2; ++i) start_send(send.data(), 2, COHORT_INT32, next, 0);
  FAILS(cohort_wait_all(requests.data(), requests.size()), COHORT_ERR_TRUNCATED);
  BOOST_TEST(requests == std::vector<cohort_request_t>(4));
  HOLDS(recv, 1, 1, 2);
}

BOOST_AUTO_TEST_CASE(a_group_with_requests_is_not_destroyed) {
  cohort_group_t handle = group;
  cohort_request_t request = nullptr;
  // Rank 0's barrier can't finish while the others are in the world's.
  if (rank != 0) SUCCEEDS(cohort_barrier(world(), nullptr));
  SUCCEEDS(cohort_barrier(group, &request));
  if (rank == 0) {
    FAILS(cohort_group_destroy(&handle), COHORT_ERR_STATE, "request");
    SUCCEEDS(cohort_barrier(world(), nullptr));
  }
  SUCCEEDS(cohort_wait(&request));
  SUCCEEDS(cohort_recv(nullptr, 0, COHORT_BYTE, previous, 0, nullptr, group, &request));
  FAILS(cohort_group_destroy(&handle), COHORT_ERR_STATE, "request");
  FAILS(cohort_cancel(&request), COHORT_ERR_CANCELLED);
  expect_usable(handle);
}

// A strided message moves only while its sender and receiver are inside MPI, so the barrier has to call MPI.
BOOST_AUTO_TEST_CASE(a_wait_keeps_the_applications_mpi_moving) {
  constexpr int count = 1 << 17;
  MPI_Datatype strided = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &strided);
  MPI_Type_commit(&strided);
  for (const int sender : {0, 1}) {
    std::vector<double> values(size_t{2} * count, rank);
    if (rank == 0) {
      MPI_Request request = MPI_REQUEST_NULL;
      if (sender == 0) MPI_Isend(values.data(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
      if (sender == 1) MPI_Irecv(values.data(), 1, strided, 1, 0, MPI_COMM_WORLD, &request);
      barrier();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
      if (rank == 1 && sender == 0) MPI_Recv(values.data(), 1, strided, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      if (rank == 1 && sender == 1) MPI_Send(values.data(), 1, strided, 0, 0, MPI_COMM_WORLD);
      barrier();
    }
    if (rank < 2) BOOST_TEST(values[values.size() - 2] == sender);
  }
  MPI_Type_free(&strided);
}

BOOST_AUTO_TEST_SUITE_END()
