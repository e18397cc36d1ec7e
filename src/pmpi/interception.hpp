// The shape of every collective that the drop-in defines.
#pragma once

#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"

#define COHORT_ENTRY extern "C" COHORT_API

namespace cohort::pmpi {

// Flattened, since a small collective takes less than a hundred nanoseconds.
template <auto take, auto pass_on, class... Arguments>
[[gnu::noinline, gnu::flatten]] int offer(Arguments... arguments, MPI_Comm comm) {
  std::optional<Failure> failure;
  try {
    Communicator *communicator = find(comm);
    if (communicator != nullptr && take(*communicator, arguments...)) return MPI_SUCCESS;
  } catch (...) {
    failure = current_failure();
  }
  return failure ? hand_to_handler(comm, *failure) : pass_on(arguments..., comm);
}

// `take` runs the call and returns true, or returns false having touched nothing. It declines for reasons that all
// ranks share, or for an argument that MPI forbids, so that the MPI raises its own error.
//
// Both branches are tail calls, so a call on one rank pays next to nothing.
template <auto take, auto pass_on, class... Arguments>
[[gnu::always_inline]] inline int intercept(MPI_Comm comm, Arguments... arguments) {
  if (is_known_to_pass_on(comm)) return pass_on(arguments..., comm);
  return offer<take, pass_on, Arguments...>(arguments..., comm);
}

}  // namespace cohort::pmpi
