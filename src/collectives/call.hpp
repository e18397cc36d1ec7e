// The one description of a collective call, from the API down to the transports.
#pragma once

#include "progress/link.hpp"
#include "progress/signature.hpp"
#include "support/collective_traits.hpp"
#include "support/pool.hpp"

namespace cohort::collectives {

// What the ranks of a group with COHORT_MEMORY_ANY have found out about each other's buffers.
enum class Vote : uint8_t { not_taken, mixed, on_gpus };

struct Call : progress::LinkCall {
  bool is_on_host = false;      // a call of the library's own, whose buffers all ranks know to be there
  Vote vote = Vote::not_taken;  // a batch takes one for all its calls

  const CollectiveTraits &traits() const { return traits_of(collective); }
};

// Where the counts and offsets of a v form are kept. Moving it leaves them in place.
using BlockArrays = pool::Vector<size_t>;

// The size by which a route is chosen, which is the same on all ranks: one block, the mean block, or 0 if the ranks
// know no size in common.
size_t shared_block_bytes(const Call &call, int ranks);

}  // namespace cohort::collectives
