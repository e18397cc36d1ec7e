// Where a rank runs, as plain data that ranks can exchange.
#pragma once

#include <cstdint>
#include <string_view>

#include "cohort.h"
#include "topology/machine.hpp"

namespace cohort::topology {

// Ranks have the same number at a level where they share that piece of hardware. A rank that is bound to several
// packages, say, shares that level with the ranks bound to the same ones.
struct Placement {
  uint64_t node = 0;
  uint64_t package = 0;
  uint64_t numa = 0;
  uint64_t l3 = 0;
  uint64_t nic_distance = 0;  // compares only within a node

  uint64_t at(cohort_level_t level) const;
};

// The hardware threads that the calling thread may run on. On a machine that isn't real, it counts as bound to the core
// `ordinal`, modulo the number of cores.
CpuSet local_binding(const Machine &machine, int ordinal);
Placement local_placement(const Machine &machine, std::string_view host, int ordinal);

// From 0, beside a NIC that an MPI would use or on a machine with none, to `farthest_from_nic` on another package.
inline constexpr uint32_t farthest_from_nic = 3;
uint32_t nic_distance(const Machine &machine, const CpuSet &threads);

// The same for all processes of one running kernel, whatever their namespaces. It is unknown while the process has no
// free file descriptor.
inline constexpr uint64_t unknown_kernel = 0;
uint64_t kernel_id();

}  // namespace cohort::topology
