// The minimum and maximum of floats through NCCL. Its own let a number beat a NaN, and don't order -0 and +0. So it
// reduces keys: integers that a kernel makes of the floats, and that another turns back.
#pragma once

#include "collectives/call.hpp"
#include "gpu/device.hpp"

namespace cohort::collectives {

// Whether the call can go that way. That reads only what all ranks know.
bool has_keys(const Call &call, int ranks);

// An allreduce's keys lie in its receive buffer. Other calls need this much scratch for theirs.
size_t scratch_for_keys(const Call &call, int ranks);

// Enqueues the first kernel, and returns the call for NCCL.
Call make_keys(const Call &call, int ranks, std::byte *scratch, const gpu::Stream &stream);
// Enqueues the second, behind NCCL's work.
void restore_from_keys(const Call &call, const gpu::Stream &stream);

}  // namespace cohort::collectives
