#include "tests/parallel/messaging.hpp"

#include <algorithm>
#include <array>

#include "tests/parallel/batching.hpp"

namespace cohort::test {
namespace {

constexpr int turn_tag = 77;

std::string text_of(const cohort_envelope_t &envelope) {
  return std::to_string(envelope.count) + " from " + std::to_string(envelope.rank) + " with tag " +
         std::to_string(envelope.tag);
}

}  // namespace

Bytes message(uint64_t seed, size_t bytes, size_t room) {
  Bytes data = repeated(random_bytes(1021, seed), bytes);
  data.resize(std::max(bytes, room));
  return data;
}

void expect_envelope(const cohort_envelope_t &actual, const cohort_envelope_t &wanted) {
  if (text_of(actual) != text_of(wanted)) abandon("an envelope says " + text_of(actual) + ", not " + text_of(wanted));
}

cohort_route_t message_route(cohort_group_t group, int to, size_t bytes) {
  cohort_route_t route = COHORT_ROUTE_INIT;
  SUCCEEDS(cohort_query_message_route(to, bytes, COHORT_BYTE, COHORT_MEMORY_HOST, group, &route));
  return route;
}

std::string message_algorithm(cohort_group_t group, int to, size_t bytes) {
  return message_route(group, to, bytes).algorithm;
}

void exchange_every_size(cohort_group_t group) {
  enum Way { at_once, receive_first, send_first, planned };
  const int rank = cohort_rank(group);
  const int next = (rank + 1) % cohort_size(group);
  const int previous = (rank + cohort_size(group) - 1) % cohort_size(group);
  // The largest comes first, so that it is the one to meet whatever has changed.
  for (const size_t bytes : {16 * mebibyte, size_t{0}, size_t{1}, 8 * kibibyte + 1, 64 * kibibyte + 1, mebibyte + 3}) {
    for (const Way way : {receive_first, send_first, at_once, planned}) {
      doing("passing on " + std::to_string(bytes) + " bytes in way " + std::to_string(way));
      const auto data_of = [&](int from) { return message(bytes + static_cast<size_t>(4 * from + way), bytes); };
      const Buffer out(data_of(rank));
      const Buffer in{Bytes(bytes)};
      cohort_request_t request = nullptr;
      if (way == receive_first) {
        SUCCEEDS(cohort_recv(in.data(), bytes, COHORT_BYTE, previous, 0, nullptr, group, &request));
        MPI_Barrier(MPI_COMM_WORLD);
        SUCCEEDS(cohort_send(out.data(), bytes, COHORT_BYTE, next, 0, group, nullptr));
      } else if (way == send_first) {
        SUCCEEDS(cohort_send(out.data(), bytes, COHORT_BYTE, next, 0, group, &request));
        MPI_Barrier(MPI_COMM_WORLD);
        SUCCEEDS(cohort_recv(in.data(), bytes, COHORT_BYTE, COHORT_ANY_RANK, 0, nullptr, group, nullptr));
      } else {
        if (way == planned) SUCCEEDS(cohort_batch_begin(group));
        SUCCEEDS(cohort_sendrecv(out.data(), bytes, next, in.data(), bytes, previous, COHORT_BYTE, 0, nullptr, group,
                                 nullptr));
        if (way == planned) end(group, as_plan);
      }
      SUCCEEDS(cohort_wait(&request));
      in.expect_bytes("the message", data_of(previous));
    }
  }
}

TwoRanks::TwoRanks() {
  if (world_size() != 2) abandon("the case needs two ranks");
}

void TwoRanks::pass_turn() const { MPI_Send(nullptr, 0, MPI_BYTE, peer, turn_tag, MPI_COMM_WORLD); }

void TwoRanks::await_turn() const { MPI_Recv(nullptr, 0, MPI_BYTE, peer, turn_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); }

bool TwoRanks::has_turn() const {
  int found = 0;
  MPI_Iprobe(peer, turn_tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  if (found != 0) await_turn();
  return found != 0;
}

bool TwoRanks::shares_memory() const { return route_of(group).transport == std::string("shm"); }

}  // namespace cohort::test
