// How an engine learns that its group is in trouble, and tells the other ranks.
#pragma once

#include "progress/request.hpp"

namespace cohort::progress {

// Consulted only once a wait has outlasted its spin. What it throws breaks the group.
class Monitor {
 public:
  Monitor() = default;
  Monitor(const Monitor &) = delete;
  virtual ~Monitor() = default;

  // While the group has any request pending.
  virtual void look() = 0;
  // While the program waits for this one.
  virtual void time(Request &request) = 0;
  virtual void tell_others(const Error &cause) noexcept = 0;
};

}  // namespace cohort::progress
