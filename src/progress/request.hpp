// A call that has started and that the program has not yet seen end.
#pragma once

#include <memory>
#include <optional>

#include "cohort_transport.h"
#include "progress/history.hpp"
#include "progress/task.hpp"
#include "support/error.hpp"
#include "support/pool.hpp"

namespace cohort::progress {
class Engine;
class Link;
}  // namespace cohort::progress

// Once finished it refers to nothing, so it may outlive its group.
struct cohort_request : cohort::pool::Pooled {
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

  // While it has a receive pending.
  cohort::progress::Link *link = nullptr;
  cohort_transfer_t *receive = nullptr;
  bool can_cancel = false;

  bool is_pending() const { return engine != nullptr; }
  void raise_failure() const {
    if (failure) throw cohort::Error(*failure);
  }
};

namespace cohort::progress {
using Request = cohort_request;
}  // namespace cohort::progress
