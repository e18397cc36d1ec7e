// The report on a job that would run on another machine.
#include <algorithm>
#include <map>

#include "support/error.hpp"
#include "tools/info/report.hpp"
#include "topology/assignment.hpp"

namespace cohort::info {
namespace {

using topology::Cpu;
using topology::CpuSet;
using topology::Machine;

// Gives each rank an equal run of these threads' cores, or one core to share.
void divide(const Machine &machine, const CpuSet &threads, const std::vector<Rank *> &ranks) {
  const std::vector<int> cores = machine.touched(&Cpu::core, threads);
  for (size_t i = 0; i < ranks.size(); ++i) {
    const size_t first = i * cores.size() / ranks.size();
    const size_t count = std::max<size_t>(cores.size() / ranks.size(), 1);
    ranks[i]->cpus = machine.threads_of(&Cpu::core, std::span(cores).subspan(first, count));
  }
}

// As a well-configured launcher would: in equal numbers beside each GPU, or without GPUs over all cores.
void bind(Node &node) {
  const Machine &machine = node.machine;
  std::vector<CpuSet> homes;
  for (const topology::Gpu &gpu : machine.gpus) homes.push_back(gpu.near.empty() ? machine.all_cpus() : gpu.near);
  if (homes.empty()) homes.push_back(machine.all_cpus());
  std::ranges::sort(homes);
  std::map<CpuSet, std::vector<Rank *>> residents;
  for (size_t i = 0; i < node.ranks.size(); ++i) {
    residents[homes[i * homes.size() / node.ranks.size()]].push_back(&node.ranks[i]);
  }
  for (const auto &[home, ranks] : residents) divide(machine, home, ranks);
}

void give_gpus(Node &node) {
  std::vector<std::string> all;
  for (const topology::Gpu &gpu : node.machine.gpus) all.push_back(gpu.bus_id);
  std::vector<topology::GpuSeeker> seekers;
  for (const Rank &rank : node.ranks) seekers.push_back({rank.cpus, all});
  const std::vector<int> devices = topology::assign_gpus(node.machine, seekers);
  for (Rank &rank : node.ranks) {
    rank.device = devices[rank.number];
    if (rank.device >= 0) rank.gpu = all[rank.device];
  }
}

std::vector<Route> foresee_routes(const Node &node) {
  const auto route = [](const char *memory, const char *transport, const char *reason) {
    return Route{"any", memory, 0, transport, "", reason};
  };
  const bool is_alone = node.ranks.size() == 1;
  const Route host =
      is_alone ? route("host", "self", "the group has one rank") : route("host", "shm", "all ranks share a node");
  if (node.machine.gpus.empty()) return {host, route("device", "none", "the machine has no GPU")};
  if (is_alone) return {host, route("device", "self", "the group has one rank")};
  if (node.ranks.size() > node.machine.gpus.size()) {
    return {host, route("device", "staging", "ranks share a GPU; it is mpi if the MPI there is CUDA-aware")};
  }
  return {host, route("device", "nccl", "every rank has its own GPU; NCCL must load there")};
}

}  // namespace

Report plan(const std::string &file, const Machine &machine, int ranks) {
  Node node{file, machine, {}, {}};
  if (machine.cpus.empty()) fail(COHORT_ERR_ARGUMENT, in_quotes(file), " describes no processor");
  const size_t usual =
      machine.gpus.empty() ? machine.touched(&Cpu::core, machine.all_cpus()).size() : machine.gpus.size();
  node.ranks.resize(ranks > 0 ? ranks : usual);
  for (int number = 0; Rank & rank : node.ranks) rank.number = number++;
  bind(node);
  give_gpus(node);
  return {file, {node}, local_transports(), foresee_routes(node), {}};
}

}  // namespace cohort::info
