// The one description of a collective call, from the API down to the transports.
#pragma once

#include <span>
#include <string>

#include "cohort_transport.h"
#include "core/collectives.hpp"
#include "reduce/reduction.hpp"
#include "support/pool.hpp"

namespace cohort::core {

// What the ranks of a group with COHORT_MEMORY_ANY have found out about each other's buffers.
enum class Vote : uint8_t { not_taken, mixed, on_gpus };

// Every cohort_call_t that the core hands out is one of these.
struct Call : cohort_call_t {
  reduce::Reduction reduction;
  bool is_on_host = false;      // a call of the library's own, whose buffers all ranks know to be there
  Vote vote = Vote::not_taken;  // a batch takes one for all its calls

  const CollectiveTraits &traits() const { return traits_of(collective); }
};

// Where the counts and offsets of a v form are kept. Moving it leaves them in place.
using BlockArrays = pool::Vector<size_t>;

// The size by which a route is chosen, which is the same on all ranks: one block, the mean block, or 0 if the ranks
// know no size in common.
size_t shared_block_bytes(const Call &call, int ranks);

// In a signature, these stand where a collective would.
enum : uint8_t { plan_kind = 254, batch_kind = 255 };

// Every exchange of a batch, or of a plan's start, carries this. `digest` covers the signatures of its collectives.
constexpr cohort_signature_t batch_signature(uint64_t sequence, size_t collectives, uint64_t digest) {
  return {sequence, digest, static_cast<uint32_t>(collectives), 0, 0, batch_kind, 0, 0};
}
constexpr cohort_signature_t plan_signature(uint64_t sequence) { return {sequence, 0, 0, 0, 0, plan_kind, 0, 0}; }

// "allreduce(3 x int64, sum)".
std::string describe(const cohort_signature_t &signature);

// Who called what, from the signatures of the ranks that have arrived.
std::string describe_mismatch(std::string_view group_label, std::span<const cohort_signature_t *const> signatures,
                              std::span<const int> group_ranks);

}  // namespace cohort::core
