#include "topology/oversubscription.hpp"

#include <sched.h>
#include <sys/stat.h>

#include <array>
#include <bit>
#include <fstream>
#include <string>

#include "support/hash.hpp"
#include "support/text.hpp"
#include "topology/placement.hpp"

namespace cohort::topology {
namespace {

constexpr double rounding = 1e-6;

struct Quota {
  uint64_t owner = 0;
  double processors = 0;
};

// In processors, or 0. Version 2 has both numbers in one file, and "max" for no limit; version 1 has -1.
double read_quota(const std::string &directory) {
  double time = 0;
  double period = 0;
  if (!(std::ifstream(directory + "/cpu.max") >> time >> period)) {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> time;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : 0;
}

// The tightest quota of this process's cgroups and their ancestors.
Quota find_quota() {
  Quota tightest;
  std::ifstream list("/proc/self/cgroup");
  for (std::string line; std::getline(list, line);) {  // number:controllers:path
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && concat(",", controllers, ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = concat("/sys/fs/cgroup/", controllers);
    for (std::string path = root + line.substr(second + 1); path.size() >= root.size(); path.resize(path.rfind('/'))) {
      const double processors = read_quota(path);
      struct stat status {};
      if (processors > 0 && (tightest.processors == 0 || processors < tightest.processors) &&
          stat(path.c_str(), &status) == 0) {
        tightest = {mix(status.st_dev, status.st_ino), processors};
      }
    }
  }
  return tightest;
}

}  // namespace

CpuShare local_cpu_share() {
  CpuShare share{kernel_id(), {}};
  if (share.kernel != unknown_kernel) {  // or else no file can be read
    static const Quota quota = find_quota();
    share.quota_owner = quota.owner;
    share.quota = quota.processors;
  }
  std::array<cpu_set_t, 8> allowed{};
  if (sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) share.cpus.set();
  for (size_t cpu = 0, left = CPU_COUNT_S(sizeof allowed, allowed.data()); left != 0; ++cpu) {
    if (!CPU_ISSET_S(cpu, sizeof allowed, allowed.data())) continue;
    share.cpus.set(cpu % share.cpus.size());
    --left;
  }
  return share;
}

bool is_oversubscribed(const CpuShare &mine, std::span<const CpuShare> all) {
  double load = 0;  // on this rank's processors, if every rank spreads evenly over its own
  int under_quota = 0;
  for (const CpuShare &other : all) {
    if (other.kernel != mine.kernel) continue;
    load += static_cast<double>((other.cpus & mine.cpus).count()) / static_cast<double>(other.cpus.count());
    if (other.quota_owner == mine.quota_owner) ++under_quota;
  }
  return load > static_cast<double>(mine.cpus.count()) + rounding ||
         (mine.quota > 0 && under_quota > 1 && under_quota > mine.quota + rounding);
}

CpuUnion::CpuUnion(const CpuShare &share) : words_{share.kernel, ~share.kernel, share.quota_owner, ~share.quota_owner} {
  for (size_t cpu = 0; cpu < share.cpus.size(); ++cpu) {
    if (share.cpus[cpu]) words_[first_cpus + cpu / 64] |= uint64_t{1} << cpu % 64;
  }
}

bool CpuUnion::is_oversubscribed(const CpuShare &mine, size_t ranks) const {
  if ((words_[kernel] & words_[inverted_kernel]) != 0) return false;
  size_t cpus = 0;
  for (const uint64_t word : std::span(words_).subspan(first_cpus)) cpus += static_cast<size_t>(std::popcount(word));
  const bool share_a_quota = mine.quota > 0 && (words_[quota_owner] & words_[inverted_quota_owner]) == 0;
  return ranks > cpus || (share_a_quota && static_cast<double>(ranks) > mine.quota + rounding);
}

}  // namespace cohort::topology
