// How the ranks of a node learn its hardware from one of them, and share out its GPUs.
#pragma once

#include <span>

#include "bootstrap/attempt.hpp"
#include "bootstrap/message_oob.hpp"
#include "topology/discovery.hpp"

namespace cohort::bootstrap {

// Local. Whether NVLink connects the GPUs that this rank sees. A rank that sees a single GPU, as under Slurm, can't
// know which its peers have, so it answers for all GPUs of the node.
bool sees_nvlink(const topology::Machine &machine);

// These can't time out, so all ranks must be known to have arrived. Only a node's first rank asks hwloc.

// Collective over the node. Afterwards topology::known_machine has the answer, unless the attempt has failed.
void learn_machine(Oob &node, topology::Detail detail, Attempt &attempt);

// Collective over the node. This rank's topology::nic_distance, or 0 once the attempt has failed. A process looks for
// the devices only once.
uint32_t find_nic_distance(Oob &node, Attempt &attempt);

// Collective over the group, and fails on all ranks or on none. This rank's GPU as topology::assign_gpus chooses it, or
// -1 if it sees none. Makes no context.
int choose_gpu(MessageOob &whole, std::span<const int> node_ranks);

}  // namespace cohort::bootstrap
