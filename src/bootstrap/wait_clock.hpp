// How long a wait has lasted, without the time for which the job was suspended. It reads no clock itself.
#pragma once

#include <cstdint>

#include "progress/wait.hpp"

namespace cohort::bootstrap {

// A wait comes by many times a millisecond. So after a long gap the process has been stopped, or restored from a
// checkpoint. A program that polls leaves gaps of its own, and counts as waiting only while it does nothing else.
class WaitClock {
 public:
  struct Tick {
    bool is_new_wait;
    bool was_suspended;
  };

  // `calls` counts the group's calls.
  Tick tick(const progress::Wait &wait, uint64_t calls, double now) {
    const double gap = now - seen_at_;
    const bool polls = wait.manner == progress::Wait::polling;
    const bool goes_on = is_timing(wait) && calls == calls_;
    const bool is_long = gap < 0 || gap > shortest_suspension;
    const bool was_suspended = gap < 0 || (is_long && goes_on && (!polls || waited_ >= shortest_polling));
    const bool is_new_wait = !goes_on || (polls && is_long);
    if (was_suspended) suspended_ += gap;
    if (is_new_wait) {
      waited_ = 0;
    } else if (!is_long && (!polls || gap < longest_poll)) {
      waited_ += gap;
    }
    seen_at_ = now;
    number_ = wait.number;
    manner_ = wait.manner;
    calls_ = calls;
    return {is_new_wait, was_suspended};
  }

  bool is_timing(const progress::Wait &wait) const { return wait.number == number_ && wait.manner == manner_; }
  // Both are as of the last tick.
  double waited() const { return waited_; }
  double running_time() const { return seen_at_ - suspended_; }

 private:
  // In seconds.
  static constexpr double shortest_suspension = 1;
  static constexpr double longest_poll = 5e-3;
  static constexpr double shortest_polling = 0.1;

  double seen_at_ = 0;
  double suspended_ = 0;
  double waited_ = 0;
  uint64_t number_ = UINT64_MAX;
  uint64_t calls_ = 0;
  progress::Wait::Manner manner_ = progress::Wait::for_one;
};

}  // namespace cohort::bootstrap
