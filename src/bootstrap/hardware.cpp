#include "bootstrap/hardware.hpp"

#include <algorithm>

#include "gpu/device.hpp"
#include "support/serialize.hpp"
#include "topology/assignment.hpp"
#include "topology/placement.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

using topology::Machine;

std::vector<std::string> visible_bus_ids() {
  std::vector<std::string> bus_ids;
  for (const cohort_gpu_t &gpu : gpu::visible()) bus_ids.emplace_back(gpu.bus_id);
  return bus_ids;
}

topology::CpuSet own_binding(const Machine &machine) {
  int world_rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  return topology::local_binding(machine, world_rank);
}

}  // namespace

bool sees_nvlink(const Machine &machine) {
  const auto has_links = [](const topology::Gpu &gpu) { return !gpu.nvlink.empty(); };
  if (std::ranges::none_of(machine.gpus, has_links)) return false;
  std::vector<std::string> bus_ids = visible_bus_ids();
  if (bus_ids.size() == 1) {
    for (const topology::Gpu &gpu : machine.gpus) bus_ids.push_back(gpu.bus_id);
  }
  return machine.has_nvlink_between(bus_ids);
}

void learn_machine(Oob &node, topology::Detail detail, Attempt &attempt) {
  std::string text;
  attempt.run([&] {
    if (node.rank() == 0) text = serialized(topology::local_machine(detail));
  });
  int64_t bytes = std::ssize(text);
  if (!attempt.goes_on(node, {&bytes})) return;
  attempt.run([&] { text.resize(static_cast<size_t>(bytes)); });
  if (!attempt.goes_on(node)) return;
  node.broadcast(text.data(), text.size(), 0).wait();
  attempt.run([&] { topology::adopt_machine(detail, deserialized<Machine>(text)); });
}

uint32_t find_nic_distance(Oob &node, Attempt &attempt) {
  constexpr topology::Detail detail = topology::Detail::devices;
  int64_t is_unknown = topology::known_machine(detail) == nullptr ? 1 : 0;
  if (attempt.goes_on(node, {&is_unknown}) && is_unknown != 0) learn_machine(node, detail, attempt);
  uint32_t distance = 0;
  attempt.run([&] {
    const Machine &machine = *topology::known_machine(detail);
    distance = topology::nic_distance(machine, own_binding(machine));
  });
  return distance;
}

int choose_gpu(MessageOob &whole, std::span<const int> node_ranks) {
  MessageOob node(whole, node_ranks);
  Attempt attempt;
  learn_machine(node, topology::Detail::devices, attempt);
  const Machine *machine = topology::known_machine(topology::Detail::devices);
  std::string own;
  attempt.run([&] { own = serialized(topology::GpuSeeker{own_binding(*machine), visible_bus_ids()}); });
  int64_t longest = std::ssize(own);
  attempt.goes_on(node, {&longest});

  const auto bytes = static_cast<size_t>(longest);
  std::string all;
  attempt.run([&] {
    all.resize(node_ranks.size() * bytes);
    own.copy(&all[static_cast<size_t>(node.rank()) * bytes], bytes);
  });
  if (attempt.goes_on(node)) node.allgather(all.data(), bytes).wait();
  int ordinal = -1;
  attempt.run([&] {
    std::vector<topology::GpuSeeker> seekers(node_ranks.size());
    for (size_t i = 0; i < seekers.size(); ++i) {
      std::string_view block = std::string_view(all).substr(i * bytes, bytes);
      deserialize(block, seekers[i]);
    }
    ordinal = topology::assign_gpus(*machine, seekers)[static_cast<size_t>(node.rank())];
  });
  attempt.conclude(whole);
  return ordinal;
}

}  // namespace cohort::bootstrap
