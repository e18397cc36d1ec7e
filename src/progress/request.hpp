// A call that has started and that the program has not yet seen end.
#pragma once

#include <memory>
#include <optional>

#include "cohort_transport.h"
#include "progress/history.hpp"
#include "progress/task.hpp"
#include "support/error.hpp"
#include "support/handle.hpp"
#include "support/intrusive_list.hpp"

namespace cohort::progress {
class Engine;
}  // namespace cohort::progress

// The engine polls a request that has a task. One without is parked, and its driver says when it ends. Once finished it
// refers to nothing, so it may outlive its group.
struct cohort_request : cohort::Handle<cohort::HandleKind::request>, cohort::ListNode {
  // Not defaulted, so that making one doesn't first clear all of a subclass.
  cohort_request() {}  // NOLINT(modernize-use-equals-default)
  cohort_request(const cohort_request &) = delete;
  virtual ~cohort_request() = default;

  // Of a parked request whose group has failed: gives up its work.
  virtual void abandon() noexcept {}
  // Asks that it end early. Says whether it is of a kind that can.
  virtual bool cancel() { return false; }

  cohort::progress::Task task;
  cohort::progress::Engine *engine = nullptr;  // while it is pending
  cohort_request *next = nullptr;              // in that engine's queue
  std::optional<cohort::Error> failure;
  std::shared_ptr<void> open_requests;  // the engine's, until the program has seen it end

  // For a timeout.
  uint64_t sequence = 0;                  // of a collective,
  cohort::progress::MessageNote message;  // or else this
  double time_limit = 0;                  // in seconds: 0 for the group's, negative for none
  std::optional<double> awaited_since;

  bool is_pending() const { return engine != nullptr; }
  void raise_failure() const {
    if (failure) throw cohort::Error(*failure);
  }
};

namespace cohort::progress {
using Request = cohort_request;
}  // namespace cohort::progress
