// What the lower layers tell the timer of the call that a thread is in, for COHORT_REPORT and COHORT_TRACE.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "cohort.h"

namespace cohort::timing {

struct Readings {
  int64_t packing = 0;           // nanoseconds
  int awaited = COHORT_NO_RANK;  // the rank for which the call waited last
};

namespace detail {
inline constinit std::atomic<bool> is_on{false};
inline constinit thread_local Readings readings;
}  // namespace detail

// From the first group with one of the two settings on.
inline bool is_on() { return detail::is_on.load(std::memory_order_relaxed); }
inline void turn_on() { detail::is_on.store(true, std::memory_order_relaxed); }

inline Readings &readings() { return detail::readings; }

// A call that sends and receives mostly waits for its sender, who is unknown if it may be any rank.
inline int awaited_of(int to, int from) { return from != COHORT_NO_RANK ? from : to; }

inline void note_awaited(int rank) {
  if (is_on()) [[unlikely]]
    readings().awaited = rank;
}

// Its life counts as packing.
class Packing {
 public:
  Packing() : is_timed_(is_on()) {
    if (is_timed_) [[unlikely]]
      add_clock(-1);
  }
  Packing(const Packing &) = delete;
  ~Packing() {
    if (is_timed_) [[unlikely]]
      add_clock(1);
  }

 private:
  [[gnu::cold, gnu::noinline]] static void add_clock(int sign) {
    readings().packing += sign * std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  }

  bool is_timed_;
};

}  // namespace cohort::timing
