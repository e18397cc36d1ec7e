// What is wrong with a job's layout, and what to change.
#include <algorithm>

#include "support/text.hpp"
#include "tools/info/report.hpp"

namespace cohort::info {
namespace {

using topology::Cpu;

bool overlap(const Rank &a, const Rank &b) {
  return std::ranges::any_of(a.cpus, [&](int cpu) { return std::ranges::binary_search(b.cpus, cpu); });
}

// The ranks that may run where this one may, itself included.
size_t rivals(const Node &node, const Rank &rank) {
  return std::ranges::count_if(node.ranks, [&](const Rank &other) { return overlap(rank, other); });
}

bool is_oversubscribed(const Node &node, const Rank &rank) {
  const auto is_confined = [&](const Rank &other) { return std::ranges::includes(rank.cpus, other.cpus); };
  return !rank.cpus.empty() && std::ranges::count_if(node.ranks, is_confined) > std::ssize(rank.cpus);
}

bool is_unbound(const Node &node, const Rank &rank) {
  return node.machine.touched(&Cpu::core, rank.cpus).size() > 1 && rivals(node, rank) > 1;
}

bool is_far_from_gpu(const Node &node, const Rank &rank) {
  const topology::Gpu *gpu = node.machine.find_gpu(rank.gpu);
  return gpu != nullptr && !gpu->near.empty() && !rank.cpus.empty() && !overlap(rank, {0, gpu->near, -1, {}});
}

bool shares_gpu(const Node &node, const Rank &rank) {
  return !rank.gpu.empty() && std::ranges::count(node.ranks, rank.gpu, &Rank::gpu) > 1;
}

bool misses_gpu(const Node &node, const Rank &rank) { return rank.gpu.empty() && !node.machine.gpus.empty(); }

bool has_only_other_gpus(const Node &node, const Rank & /*rank*/) {
  return node.machine.gpus.empty() && !node.machine.other_gpus.empty();
}

// The smallest size that passes is twice what containers get by default.
bool lacks_shared_memory(const Node &node, const Rank & /*rank*/) {
  constexpr uint64_t mebibyte = 1 << 20;
  return node.shm_bytes.value_or(UINT64_MAX) < std::max<uint64_t>(128, 4 * node.ranks.size()) * mebibyte;
}

struct WarningRule {
  const char *kind;
  bool (*applies)(const Node &, const Rank &);
  const char *message;
};

constexpr WarningRule rules[] = {
    {"unbound", is_unbound,
     "not bound to cores of their own, so they may wander from their memory and GPU. Use mpiexec --bind-to core, or "
     "srun --cpu-bind=cores."},
    {"crowded", is_oversubscribed,
     "more ranks than hardware threads to run them, so they take turns. Start fewer ranks a node, or give each its own "
     "core."},
    {"far_gpu", is_far_from_gpu,
     "bound to none of the cores near the GPU, so copies take a longer way. Bind ranks to the NUMA nodes of the GPUs, "
     "or use srun --gpu-bind=closest."},
    {"shared_gpu", shares_gpu,
     "on a GPU with another rank, which rules NCCL out. Start one rank for each GPU, and check CUDA_VISIBLE_DEVICES."},
    {"no_gpu", misses_gpu,
     "can use none of the node's GPUs. See the reason beside the transport cuda, and ask the scheduler for GPUs, as "
     "with srun --gpus-per-task=1."},
    {"other_gpu", has_only_other_gpus,
     "beside GPUs that Cohort can't drive, since it knows only NVIDIA's. Give it buffers in host memory, and leave "
     "those on "
     "the GPUs to the MPI."},
    {"small_shm", lacks_shared_memory,
     "/dev/shm is short of space. Cohort wants 4 MiB a rank for each group, and the MPI and NCCL need theirs. Enlarge "
     "it, as with docker run --shm-size=1g."},
};

}  // namespace

void add_warnings(Report &report) {
  for (const WarningRule &rule : rules) {
    std::vector<int> ranks;
    for (const Node &node : report.nodes) {
      for (const Rank &rank : node.ranks) {
        if (rule.applies(node, rank)) ranks.push_back(rank.number);
      }
    }
    std::ranges::sort(ranks);
    if (!ranks.empty()) report.warnings.push_back({rule.kind, ranks, concat(rank_list(ranks), ": ", rule.message)});
  }
}

}  // namespace cohort::info
