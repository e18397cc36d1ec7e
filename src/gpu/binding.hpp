// The GPU and the stream that a group is bound to, and the transports that can use its memory. The group's collectives
// and its messages share this.
#pragma once

#include <cstdint>
#include <string>

#include "gpu/device.hpp"
#include "support/log.hpp"

namespace cohort::gpu {

// What a group knows of its GPUs when it is made. Every field but `rank` and `node` is the same on all ranks.
struct GroupFacts {
  int rank = 0;
  int ranks = 0;
  uint64_t node = 0;
  bool takes_any_memory = false;  // the option "memory" is ANY, not DEVICE
  bool has_nvlink = false;        // one node, whose GPUs NVLink connects
  double timeout_seconds = 0;
  std::string against_nccl;  // why NCCL can't be used; empty if it may be tried
  std::string against_mpi;   // why MPI can't be given device pointers; empty if it can
  DebugLog log;
};

// How data in device memory travels, best first.
enum class Way { nccl, mpi, staging };

struct Binding {
  GroupFacts facts;
  // The bound GPU, and the program's stream. The handle is NULL if the program has given none.
  Stream stream{};

  // Provisional until the ranks have tried to set NCCL up, since that may fail.
  Way way() const {
    return facts.against_nccl.empty() ? Way::nccl : facts.against_mpi.empty() ? Way::mpi : Way::staging;
  }
};

}  // namespace cohort::gpu
