// One stay of a rank inside Cohort.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "cohort_transport.h"

namespace cohort::profile {

// Nanoseconds since 1970, from a clock that never jumps.
int64_t now();

// Such as "shm,mpi". A name for which there is no room is cut short, or left out.
class TransportList {
 public:
  // Those of a list that it lacks.
  void add(std::string_view names);
  std::string_view text() const { return text_.data(); }

 private:
  std::array<char, 32> text_{};
};

// What the program asked for. Its ranks are the group's.
struct Call {
  const char *name = "";  // a literal
  uint64_t bytes = 0;
  TransportList transports{};
  cohort_signature_t signature{};  // of a collective; otherwise its sequence number is 0
  int to = COHORT_NO_RANK, from = COHORT_NO_RANK, tag = 0;
  bool is_synchronizing = false;  // no rank can finish it before all have started it
};

// In nanoseconds.
struct Stay {
  int64_t start = 0, duration = 0;
  int64_t packing = 0;           // of the duration
  int awaited = COHORT_NO_RANK;  // the group's rank for which it waited last
};

struct Event {
  Call call;
  Stay stay;
  int64_t request_start = 0;  // 0 for the call itself, and otherwise the stay is the wait that ended its request
};

}  // namespace cohort::profile
