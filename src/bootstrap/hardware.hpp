// How the ranks of a node learn its hardware from one of them, and share out its GPUs.
#pragma once

#include "bootstrap/communicators.hpp"
#include "topology/discovery.hpp"

namespace cohort::bootstrap {

// Local. Whether NVLink connects the GPUs that this rank sees. A rank that sees a single GPU, as under Slurm, can't
// know which its peers have, so it answers for all GPUs of the node.
bool sees_nvlink(const topology::Machine &machine);

// These two are collective, and fail on all ranks or on none. They can't time out, so all ranks must be known to have
// arrived. `first` is the lowest rank on this one's node, and the only one there that asks hwloc.

const topology::Machine &learn_machine(Communicators &comms, int first, topology::Detail detail);

// This rank's GPU as topology::assign_gpus chooses it, or -1 if it sees none. Makes no context.
int choose_gpu(Communicators &comms, int first);

}  // namespace cohort::bootstrap
