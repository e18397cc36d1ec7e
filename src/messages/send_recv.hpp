// The program's point-to-point call: a send, a receive, or both at once.
#pragma once

#include <cstddef>

#include "cohort.h"

namespace cohort::messages {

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
  bool is_in_place() const { return sends() && receives() && send == recv && send_bytes != 0; }
};

// What a receive from COHORT_NO_RANK gets.
constexpr cohort_envelope_t empty_envelope{COHORT_NO_RANK, COHORT_ANY_TAG, 0};

}  // namespace cohort::messages
