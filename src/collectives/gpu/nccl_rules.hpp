// Which schedule runs a collective over NCCL's sends and receives. The host's rules don't fit there: each round of a
// schedule is a launch, which costs about as much as moving 256 KiB, and not the 20 KB of a round between hosts.
#pragma once

#include "collectives/selection.hpp"

namespace cohort::collectives {

// For a call that none of NCCL's collectives takes, and whose operator has kernels. The route has no link.
Route select_over_nccl(const Call &call, int ranks);

}  // namespace cohort::collectives
