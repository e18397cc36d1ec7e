// Makes links of the module "nccl": among a group's ranks, or among GPUs of this process.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "collectives/runner_oob.hpp"

namespace cohort::gpu::nccl {

// Why this process can't use it, or empty. Loads the module.
const std::string &trouble();
// Throws COHORT_ERR_UNSUPPORTED with that reason.
const cohort_transport_t &table();

struct Candidate {
  std::string group_label;
  int rank = 0;
  int ranks = 0;
  uint64_t node = 0;
  int device = COHORT_NO_DEVICE;
  std::string trouble;  // what the caller knows against it
};

struct Verdict {
  std::unique_ptr<progress::Link> link;  // on all ranks or on none
  std::string trouble;                   // why on none: the same on all ranks
  bool has_failed = false;               // it should have worked
};

// Collective. NCCL hears nothing until all ranks have it in one version, and each has a GPU of its own.
progress::Task connect(const Candidate &own, const collectives::Ballot &ballot, Verdict &verdict);

// One link for each of some distinct GPUs, in that order, all for this thread: see Link::launch. Throws if it fails.
std::vector<std::unique_ptr<progress::Link>> connect_locally(std::span<const int> devices, const std::string &label);

}  // namespace cohort::gpu::nccl
