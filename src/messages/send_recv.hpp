// Point-to-point: a send, a receive, or both at once.
#pragma once

#include "progress/waiting.hpp"

namespace cohort::messages {

// A rank's means to send and receive in one group.
struct Endpoint {
  progress::Engine &engine;
  progress::Link &link;
  int rank;
  bool link_takes_gpu_memory;
};

// A checked call. A side whose rank is COHORT_NO_RANK is left out.
struct SendRecv {
  const void *send = nullptr;
  size_t send_bytes = 0;
  int to = COHORT_NO_RANK;

  void *recv = nullptr;
  size_t recv_bytes = 0;
  int from = COHORT_NO_RANK;
  cohort_envelope_t *envelope = nullptr;

  int tag = 0;
  size_t element_size = 1;

  bool sends() const { return to != COHORT_NO_RANK; }
  bool receives() const { return from != COHORT_NO_RANK; }
};

// What a receive from COHORT_NO_RANK gets.
constexpr cohort_envelope_t empty_envelope{COHORT_NO_RANK, COHORT_ANY_TAG, 0};

// Whether a receive from `from` with `tag` takes this message.
constexpr bool awaits(int from, int tag, int rank, int message_tag) {
  return (from == rank || from == COHORT_ANY_RANK) && (tag == message_tag || tag == COHORT_ANY_TAG);
}

// For an exchange with no request. Whether a send to oneself would ever end depends on the transport's buffering, so it
// is refused at any size.
void refuse_unawaited_send_to_self(const Endpoint &endpoint, const SendRecv &exchange);

void run_send_recv(const Endpoint &endpoint, const SendRecv &exchange);
progress::Request *start_send_recv(const Endpoint &endpoint, const SendRecv &exchange);

// Asks that a request's receive end, unless it has met its message.
void cancel_receive(progress::Request &request);

}  // namespace cohort::messages
