// What moves a group's point-to-point messages. src/messages lies above this layer, and implements it.
#pragma once

#include <vector>

#include "progress/history.hpp"

namespace cohort::progress {

// What it throws breaks the group.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver &) = delete;
  virtual ~Driver() = default;

  // While the group has messages pending. It finishes the parked requests that have ended.
  virtual void poll() = 0;
  // Once a wait has outlasted its spin.
  virtual void insist() = 0;
  // The same for a group with nothing pending, whose peers may be waiting for room. A failure breaks the group.
  virtual void serve_peers() noexcept = 0;

  // To explain a wait. The first lists each sender and tag once, and `from` may be COHORT_ANY_RANK.
  virtual std::vector<MessageNote> unmatched_messages(int from) = 0;
  virtual bool has_unmatched_receive(int from, int tag) const = 0;
};

}  // namespace cohort::progress
