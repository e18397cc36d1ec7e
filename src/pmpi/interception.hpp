// The shape of every collective that the drop-in defines.
#pragma once

#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/loading.hpp"

namespace cohort::pmpi {

// For the exception being handled.
[[gnu::cold, gnu::noinline]] inline int fail_call(cohort_collective_t collective, MPI_Comm comm,
                                                  const directory::Entry *entry) noexcept {
  const Failure failure = current_failure();
  if (failure.source == Failure::broken_group) entry->communicator->shared_group().note_breakage();
  if (summary::is_wanted) summary::add(collective, Way::taken);
  return hand_to_handler(mpi_name_of(collective), comm, failure);
}

// Flattened, since a small collective takes less than a hundred nanoseconds.
template <cohort_collective_t collective, auto take, auto pass_on, class... Arguments>
[[gnu::noinline, gnu::flatten]] int offer(Arguments... arguments, MPI_Comm comm) {
  directory::Entry *entry = directory::cached(comm);
  Way way = Way::undecided;
  try {
    if (entry == nullptr) [[unlikely]]
      entry = &directory::look_up(comm);
    way = entry->communicator ? take(*entry->communicator, arguments...) : entry->way;
  } catch (...) {
    return fail_call(collective, comm, entry);
  }
  if (summary::is_wanted) [[unlikely]]
    summary::add(collective, way);
  return way == Way::taken ? MPI_SUCCESS : next<pass_on>(arguments..., comm);
}

// `take` runs the call and returns Way::taken, or returns another way having touched nothing. It declines for reasons
// that all ranks share, or for an argument that MPI forbids, so that the MPI raises its own error.
//
// Both branches are tail calls, so a call that is passed on pays next to nothing.
template <cohort_collective_t collective, auto take, auto pass_on, class... Arguments>
[[gnu::always_inline]] inline int intercept(MPI_Comm comm, Arguments... arguments) {
  const directory::Entry *entry = directory::cached(comm);
  if (entry != nullptr && !entry->communicator && !summary::is_wanted) return next<pass_on>(arguments..., comm);
  return offer<collective, take, pass_on, Arguments...>(arguments..., comm);
}

}  // namespace cohort::pmpi

// Defines MPI_name. `parameters` are in parentheses, and end with `comm`; the arguments leave that out.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define COHORT_COLLECTIVE(name, collective, take, parameters, ...)                                  \
  COHORT_CHAIN(name)                                                                                \
  COHORT_ENTRY int MPI_##name parameters {                                                          \
    return cohort::pmpi::intercept<collective, take, PMPI_##name>(comm __VA_OPT__(, ) __VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)
