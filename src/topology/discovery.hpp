// Where a Machine comes from. Any thread may call these, and references last as long as the process.
#pragma once

#include <string>

#include "topology/machine.hpp"

namespace cohort::topology {

// Finding the devices takes hwloc about ten times as long as finding the processors.
enum class Detail { processors, devices };

// This node, if the process already has it in at least that detail; otherwise NULL.
const Machine *known_machine(Detail detail);
// This node: the known machine, or else what hwloc finds.
const Machine &local_machine(Detail detail);
// This node: the known machine, or else `found`, which another process on the node has discovered.
const Machine &adopt_machine(Detail detail, Machine found);

// From a file that lstopo wrote. Throws COHORT_ERR_ARGUMENT.
Machine read_machine(const std::string &path);

}  // namespace cohort::topology
