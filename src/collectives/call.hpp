// The one description of a collective call, from the API down to the transports.
#pragma once

#include "progress/link.hpp"
#include "progress/signature.hpp"
#include "support/collective_traits.hpp"
#include "support/pool.hpp"

namespace cohort::collectives {

// What the ranks of a group with COHORT_MEMORY_ANY have found out about each other's buffers.
enum class Location : uint8_t { unknown, on_hosts, mixed, on_gpus };

struct Call : progress::LinkCall {
  bool is_on_host = false;                // a call of the library's own, whose buffers all ranks know to be there
  Location location = Location::unknown;  // a batch agrees on it once for all its calls

  const CollectiveTraits &traits() const { return traits_of(collective); }
};

// Holds the counts and offsets of a v form. Moving the vector doesn't move them, so a Call may keep pointing at them.
using BlockArrays = pool::Vector<size_t>;

// The arguments of a collective that the library makes for itself, on host memory. They are not checked.
struct InternalArguments {
  cohort_collective_t collective = COHORT_BARRIER;
  const void *send = nullptr;
  void *recv = nullptr;
  size_t count = 0;
  cohort_dtype_t dtype = COHORT_BYTE;
  cohort_op_t op = 0;
  int root = 0;
  bool in_place = false;
  const reduce::Reduction *reduction = nullptr;  // of opaque elements, in place of `dtype` and `op`
};

// An internal call carries the signature of the program's call that it serves, so that links compare what the program
// did.
Call internal_call(const InternalArguments &arguments, const cohort_signature_t &signature = {});
inline Call internal_barrier(const cohort_signature_t &signature) { return internal_call({}, signature); }

// The size by which a route is chosen, which is the same on all ranks: one block, the mean block, or 0 if the ranks
// know no size in common.
size_t shared_block_bytes(const Call &call, int ranks);

}  // namespace cohort::collectives
