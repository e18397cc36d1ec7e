// Whether ranks outnumber the cores that they may use.
#pragma once

#include <bitset>
#include <cstdint>
#include <span>

namespace cohort::topology {

// The processors that one rank may run on.
struct CpuShare {
  uint64_t kernel = 0;
  std::bitset<1024> cpus;    // numbers beyond it wrap around
  uint64_t quota_owner = 0;  // the cgroup that sets `quota`
  double quota = 0;          // in processors; 0 for no limit
};

CpuShare local_cpu_share();

// `all` includes `mine`.
bool is_oversubscribed(const CpuShare &mine, std::span<const CpuShare> all);

}  // namespace cohort::topology
