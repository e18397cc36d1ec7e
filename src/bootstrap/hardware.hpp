// How the ranks of a node learn its hardware from one of them, and share out its GPUs.
#pragma once

#include "bootstrap/communicators.hpp"
#include "topology/discovery.hpp"

namespace cohort::bootstrap {

// Local. Whether NVLink connects the GPUs that this rank sees. One that sees a single GPU, as under Slurm, can't know
// those of its peers, and asks that of all of the node's.
bool sees_nvlink(const topology::Machine &machine);

// These two are collective over ranks that have met, and fail on all or on none. `first` is the lowest rank on this
// one's node, and the only one there that asks hwloc.

const topology::Machine &learn_machine(Communicators &comms, int first, topology::Detail detail);

// This rank's GPU as topology::assign_gpus chooses it, or -1 if it sees none. Makes no context.
int choose_gpu(Communicators &comms, int first);

}  // namespace cohort::bootstrap
