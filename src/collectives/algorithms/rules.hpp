// Which candidate serves a call: the first rule of an ordered table that applies to it.
#pragma once

#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cohort.h"
#include "collectives/algorithms/algorithms.hpp"

namespace cohort::algorithms {

// The candidates that build no schedule, each for many collectives. They are known by their addresses.
inline constexpr Algorithm hierarchical{"hierarchical", {}, false, nullptr};
inline constexpr Algorithm shared_memory{"shm", {}, false, nullptr};
inline constexpr Algorithm native{"native", {}, false, nullptr};  // the MPI's own nonblocking collective
// The hierarchy, with the MPI's own collective between nodes. The second lets the MPI sum floats, in an order of its
// own.
inline constexpr Algorithm offload{"offload", {}, false, nullptr};
inline constexpr Algorithm offload_floats{"offload_floats", {}, false, nullptr};

constexpr bool offloads(const Algorithm *algorithm) { return algorithm == &offload || algorithm == &offload_floats; }

// All that a rule or COHORT_ALGORITHM can name for a collective.
std::vector<const Algorithm *> candidates(cohort_collective_t collective);

// A call on a team, as far as rules look at it.
struct Situation {
  cohort_collective_t collective = COHORT_BARRIER;
  int ranks = 1;
  int nodes = 1;
  // The mean block in allgatherv and reduce_scatterv. It is ignored in gatherv, scatterv and alltoallv, where the ranks
  // know no size in common.
  size_t block_bytes = 0;
  bool commutes = true;
  // Whether the team has the means to give this call to a schedule, to `shared_memory`, to `hierarchical`, to
  // `native`, to `offload` and to `offload_floats`, in that order.
  bool can_schedule = true;
  bool can_share = false;
  bool can_split = false;
  bool can_delegate = false;
  bool can_offload = false;
  bool can_offload_floats = false;

  bool allows(const Algorithm &candidate) const {
    if (&candidate == &shared_memory) return can_share;
    if (&candidate == &hierarchical) return can_split;
    if (&candidate == &native) return can_delegate;
    if (&candidate == &offload) return can_offload;
    if (&candidate == &offload_floats) return can_offload_floats;
    return can_schedule && (commutes || !candidate.needs_commuting);
  }
};

// Both ends are included.
template <class T>
struct Interval {
  T least, most;
  constexpr bool contains(T value) const { return least <= value && value <= most; }
};

inline constexpr Interval<int> any_ranks{1, INT_MAX};
inline constexpr Interval<size_t> any_bytes{0, SIZE_MAX};

// The local teams and rails of a hierarchy follow the rules too, each by its own ranks and nodes.
struct Rule {
  cohort_collective_t collective;
  Interval<int> ranks;
  Interval<size_t> bytes;      // of one block
  const Algorithm *algorithm;  // one of the collective's candidates
  const char *reason;
  Interval<int> nodes = any_ranks;
  bool mpi_is_faster = false;  // the MPI's blocking collective beats Cohort here, by the user's measurements
};

// A collective's built-in rules. The last names a schedule that applies to any call. On a team with no hierarchy,
// shared_memory comes before all others.
std::span<const Rule> default_rules(cohort_collective_t collective);

// The first rule that applies and whose candidate the situation allows, or NULL.
const Rule *first_match(std::span<const Rule> table, const Situation &situation);

}  // namespace cohort::algorithms
