#include "topology/placement.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>

#include "support/hash.hpp"

namespace cohort::topology {

uint64_t Placement::at(cohort_level_t level) const {
  return level == COHORT_LEVEL_NODE      ? node
         : level == COHORT_LEVEL_PACKAGE ? package
         : level == COHORT_LEVEL_NUMA    ? numa
                                         : l3;
}

CpuSet local_binding(const Machine &machine, int ordinal) {
  CpuSet threads = machine.all_cpus();
  if (!machine.is_real && !threads.empty()) {
    const std::vector<int> cores = machine.touched(&Cpu::core, threads);
    return machine.threads_of(&Cpu::core, {&cores[static_cast<size_t>(ordinal) % cores.size()], 1});
  }
  std::array<cpu_set_t, 8> allowed{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) == 0) {
    std::erase_if(threads, [&](int id) { return !CPU_ISSET_S(id, sizeof allowed, allowed.data()); });
    // A description that lacks some of these threads is of another machine, and tells nothing.
    if (std::ssize(threads) != CPU_COUNT_S(sizeof allowed, allowed.data())) return machine.all_cpus();
  }
  return threads;
}

Placement local_placement(const Machine &machine, std::string_view host, int ordinal) {
  const CpuSet threads = local_binding(machine, ordinal);
  const auto identify = [&](Part part, uint64_t outer) {
    for (const int number : machine.touched(part, threads)) outer = mix(outer, static_cast<uint64_t>(number));
    return outer;
  };
  const uint64_t node = mix(kernel_id(), digest_of_text(host));
  const uint64_t package = identify(&Cpu::package, node);
  // A machine with no L3 has the package in its place.
  return {node, package, identify(&Cpu::numa, node), identify(&Cpu::l3, package)};
}

uint32_t nic_distance(const Machine &machine, const CpuSet &threads) {
  const std::vector<const Nic *> nics = machine.nearest_nics(threads);
  if (nics.empty()) return 0;
  const auto distance = static_cast<uint32_t>(machine.distance(threads, nics[0]->near));
  return (distance * farthest_from_nic + Machine::farthest - 1) / Machine::farthest;
}

uint64_t kernel_id() {
  static constinit std::atomic<uint64_t> id{unknown_kernel};
  if (id != unknown_kernel) return id;
  std::array<char, 64> text{};
  if (const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC); file >= 0) {
    const ssize_t bytes = read(file, text.data(), text.size() - 1);
    close(file);
    if (bytes < 0) return unknown_kernel;
  } else if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
    return unknown_kernel;
  }
  // Where /proc is absent, the host's name has to do.
  return id = mix(digest_of_text(text.data()), 0);
}

}  // namespace cohort::topology
