// Reductions that are bound by the latency of memory, and so prefetch their inputs.
#pragma once

#include "transports/shm/collectives/call_state.hpp"

namespace cohort::shm {

// Each reduces `count` elements of the first `ranks` of state.inputs, and leaves those pointers changed.

// For two ranks. Between cores that share no cache, the processor's own prefetching keeps too few of the one writer's
// lines in flight.
void fold_prefetching(CallState &state, std::byte *out, int ranks, size_t count);

// Writes the result with non-temporal stores, as copy_past_caches does.
void fold_past_caches(CallState &state, std::byte *out, int ranks, size_t count);

}  // namespace cohort::shm
