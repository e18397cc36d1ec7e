// Which GPU each of a node's ranks should use.
#pragma once

#include "topology/machine.hpp"

namespace cohort::topology {

// A rank that wants a GPU.
struct GpuSeeker {
  CpuSet cpus;
  std::vector<std::string> visible;  // the bus ids of the GPUs that it may use, by its own ordinals

  static auto fields(auto &self) { return std::tie(self.cpus, self.visible); }
};

// For each rank, the ordinal of one of its visible GPUs, or -1 if it sees none. The GPUs are loaded as evenly as
// visibility allows, and among such choices the sum of the distances is least. Where that leaves a choice, ranks take
// GPUs in turn.
std::vector<int> assign_gpus(const Machine &machine, std::span<const GpuSeeker> seekers);

}  // namespace cohort::topology
