// A node's hardware, as plain data.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace cohort::topology {

// The kernel's numbers of some hardware threads, in ascending order.
using CpuSet = std::vector<int>;

// A hardware thread. NUMA nodes have the kernel's numbers and the other parts hwloc's logical ones, with -1 for none.
struct Cpu {
  int id;
  int core;
  int l3;
  int numa;
  int package;
};
using Part = int Cpu::*;

struct Gpu {
  std::string bus_id;  // as in "0000:3b:00.0"
  std::string name;
  CpuSet near;
  std::vector<int> nvlink;  // MB/s to each of the machine's GPUs, or 0; empty where hwloc knows no links

  static auto fields(auto &self) { return std::tie(self.bus_id, self.name, self.near, self.nvlink); }
};

// One that Cohort can't drive.
struct OtherGpu {
  std::string bus_id;
  std::string vendor;
  std::string name;
  CpuSet near;

  static auto fields(auto &self) { return std::tie(self.bus_id, self.vendor, self.name, self.near); }
};

struct Nic {
  std::string bus_id;
  std::string name;  // of its RDMA device, or else of its first interface
  CpuSet near;
  bool is_fabric = false;  // the kind that an MPI prefers to plain Ethernet
  bool is_slingshot = false;

  static auto fields(auto &self) {
    return std::tie(self.bus_id, self.name, self.near, self.is_fabric, self.is_slingshot);
  }
};

// Empty where hwloc can't describe the machine, which then counts as one piece.
struct Machine {
  bool is_real = true;               // false if hwloc was told to describe another, on which bindings mean nothing
  std::vector<Cpu> cpus;             // by id, also those outside this process's cgroup
  std::vector<Gpu> gpus;             // by bus id, also those that CUDA hides
  std::vector<Nic> nics;             // by bus id
  std::vector<OtherGpu> other_gpus;  // by bus id

  // Of the smallest one of each level, or 0.
  size_t l2_bytes = 0;
  size_t l3_bytes = 0;

  static auto fields(auto &self) {
    return std::tie(self.is_real, self.cpus, self.gpus, self.nics, self.other_gpus, self.l2_bytes, self.l3_bytes);
  }

  CpuSet all_cpus() const;
  // The numbers of the cores, say, that these threads lie in, in ascending order.
  std::vector<int> touched(Part part, const CpuSet &threads) const;
  // All threads of those parts.
  CpuSet threads_of(Part part, std::span<const int> numbers) const;

  const Gpu *find_gpu(std::string_view bus_id) const;
  // Whether there are several of these GPUs, and NVLink leads from each to all others, if need be through the rest.
  bool has_nvlink_between(std::span<const std::string> bus_ids) const;

  // How far threads are from a device on average, from 0 if all are near it to `farthest` on another package.
  static constexpr int farthest = 256;
  int distance(const CpuSet &threads, const CpuSet &near) const;
  // The NICs that an MPI would use, and of those the nearest.
  std::vector<const Nic *> nearest_nics(const CpuSet &threads) const;
};

}  // namespace cohort::topology
