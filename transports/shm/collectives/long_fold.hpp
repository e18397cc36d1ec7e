// Folds that wait for memory, and so fetch their inputs ahead.
#pragma once

#include "transports/shm/collectives/call_state.hpp"

namespace cohort::shm {

// Each reduces `count` elements of the first `ranks` of progress.inputs, and uses those pointers up.

// Between cores that share no cache, a fold with one writer keeps too few of its lines on their way.
void fold_prefetching(CallState &state, std::byte *out, int ranks, size_t count);

// As copy_past_caches.
void fold_past_caches(CallState &state, std::byte *out, int ranks, size_t count);

}  // namespace cohort::shm
