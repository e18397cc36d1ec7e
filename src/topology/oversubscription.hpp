// Whether ranks outnumber the cores that they may use.
#pragma once

#include <array>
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

// A rougher test for any number of ranks, which take the bitwise or of its words.
class CpuUnion {
 public:
  CpuUnion() = default;
  explicit CpuUnion(const CpuShare &share);

  std::span<uint64_t> words() { return words_; }
  bool is_oversubscribed(const CpuShare &mine, size_t ranks) const;

 private:
  // The ranks agree on a number if no bit is set both in it and in its inverse.
  enum Word { kernel, inverted_kernel, quota_owner, inverted_quota_owner, first_cpus };

  std::array<uint64_t, first_cpus + sizeof(CpuShare::cpus) / sizeof(uint64_t)> words_{};
};

}  // namespace cohort::topology
