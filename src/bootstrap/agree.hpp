// How ranks stay in step while they make a group, whatever fails on one of them.
#pragma once

#include <optional>

#include "bootstrap/communicators.hpp"
#include "support/error.hpp"

namespace cohort::bootstrap {

// Throws on every rank the failure of the lowest rank that has one. Allocates nothing until then.
void vote(const Communicators &comms, const std::optional<Error> &failure);

// Runs a local step, and then fails on all ranks or on none.
template <class Step>
void together(const Communicators &comms, Step &&step) {
  std::optional<Error> failure;
  try {
    step();
  } catch (...) {
    failure = current_error();
  }
  vote(comms, failure);
}

// Fills in the other ranks' records, around this rank's own.
void share(const Communicators &comms, void *records, size_t record_bytes);

}  // namespace cohort::bootstrap
