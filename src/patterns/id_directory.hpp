// Finds the owners of ids. Both ways are collective, and may leave a local failure for the next agreement.
#pragma once

#include "patterns/holdings.hpp"
#include "patterns/set_up.hpp"

namespace cohort::patterns {

// For each wanted id, the rank that owns it and its place there. COHORT_NO_RANK stands for a gap or a negative id.
// `Index` is uint32_t or size_t, and holds every rank's counts.
template <class Index>
struct Owners {
  pool::Array<int> ranks;
  pool::Array<Index> places;
};

// Where all ranks' ids are a few long runs. Those are blocks on one axis, and the directory of boxes finds them. Single
// ids are then looked up locally.
template <class Index>
Owners<Index> owners_in_runs(SetUp &set_up, std::span<const Holding> runs, std::span<const int64_t> wants,
                             bool are_shared);

// For any ids. Each goes to a rank of the directory, which keeps them in a table and answers for them.
template <class Index>
Owners<Index> owners_in_tables(SetUp &set_up, std::span<const int64_t> has, std::span<const int64_t> wants,
                               bool are_shared);

}  // namespace cohort::patterns
