// The module "nccl", and whether a set of ranks can use it.
#pragma once

#include <array>
#include <span>
#include <string>

#include "cohort_transport.h"

namespace cohort::gpu::nccl {

// Why this process can't use NCCL, or empty. Loads the module.
const std::string &trouble();
// Throws COHORT_ERR_UNSUPPORTED with trouble() if NCCL can't be used.
const cohort_transport_t &table();
// Whether NCCL makes a thread for each launch on a communicator that can always be aborted.
bool abortable_launches_are_slow();
// Says that NCCL has connected this process to another, and has carried data.
void note_success();

// What ranks tell each other before any of them calls NCCL.
struct PeerInfo {
  uint64_t node;
  std::array<int, 3> version;
  cohort_gpu_t gpu;
  bool has_succeeded;  // see note_success()
  bool has_keys;       // see cohort_kernel_step_t
  std::array<char, 240> trouble;
};

// `known_trouble` is what the caller already knows against using NCCL on this rank.
PeerInfo own_info(uint64_t node, int device, const std::string &known_trouble) noexcept;
// Why these ranks can't form a communicator. Empty if all have the same version of NCCL, and each has its own GPU.
std::string objection(std::span<const PeerInfo> infos);

}  // namespace cohort::gpu::nccl
