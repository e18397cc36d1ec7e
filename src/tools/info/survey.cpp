// The report on a running job.
#include <mpi.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "support/collective_traits.hpp"
#include "support/serialize.hpp"
#include "tools/common/modules.hpp"
#include "tools/info/report.hpp"
#include "topology/discovery.hpp"
#include "topology/placement.hpp"

namespace cohort::info {
namespace {

using topology::Machine;

void check(cohort_result_t result) {
  if (result != COHORT_SUCCESS) fail(result, cohort_last_error());
}

// What each rank tells rank 0.
struct RankInfo {
  int first = 0;  // the lowest rank on its node
  std::string host;
  Machine machine;  // empty unless it is that rank
  std::optional<uint64_t> shm_bytes;
  topology::CpuSet cpus;
  std::vector<cohort_gpu_t> visible;
  int device = -1;
  std::vector<Transport> transports;

  static auto fields(auto &self) {
    return std::tie(self.first, self.host, self.machine, self.shm_bytes, self.cpus, self.visible, self.device,
                    self.transports);
  }
};

std::optional<uint64_t> free_shared_memory() {
  struct statvfs space {};
  if (statvfs("/dev/shm", &space) != 0 || (space.f_flag & ST_RDONLY) != 0) return 0;
  return space.f_blocks == 0 ? std::nullopt : std::optional<uint64_t>(space.f_bavail * space.f_frsize);
}

Machine machine_of(cohort_group_t node) {
  std::string bytes;
  if (cohort_rank(node) == 0) bytes = serialized(topology::local_machine(topology::Detail::devices));
  uint64_t size = bytes.size();
  check(cohort_broadcast(&size, &size, 1, COHORT_UINT64, 0, node, nullptr));
  bytes.resize(size);
  check(cohort_broadcast(bytes.data(), bytes.data(), size, COHORT_BYTE, 0, node, nullptr));
  return deserialized<Machine>(bytes);
}

RankInfo own_info(cohort_group_t world) {
  RankInfo info;
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  PMPI_Get_processor_name(host.data(), &length);
  info.host = host.data();
  info.shm_bytes = free_shared_memory();
  info.transports = local_transports();

  cohort_group_t node = nullptr;
  check(cohort_group_split_level(world, COHORT_LEVEL_NODE, nullptr, &node));
  check(cohort_group_translate(node, 0, world, &info.first));
  const Machine machine = machine_of(node);
  check(cohort_group_destroy(&node));
  info.cpus = topology::local_binding(machine, cohort_rank(world));
  if (info.first == cohort_rank(world)) info.machine = machine;

  if (const cohort_result_t result = cohort_nearest_gpu(world, &info.device); result != COHORT_ERR_UNSUPPORTED) {
    check(result);
  }
  if (const cohort_device_t *table = tools::device_table()) {
    for (int device = 0; device < table->count(); ++device) {
      tools::check_device(table->describe(device, &info.visible.emplace_back()));
    }
  }
  return info;
}

// Empty except on rank 0.
std::vector<RankInfo> gather(const RankInfo &info, cohort_group_t world) {
  const std::string own = serialized(info);
  const size_t size = own.size();
  std::vector<size_t> sizes(cohort_rank(world) == 0 ? cohort_size(world) : 0);
  check(cohort_gather(&size, sizes.data(), sizeof size, COHORT_BYTE, 0, world, nullptr));
  std::string all(std::accumulate(sizes.begin(), sizes.end(), size_t{0}), 0);
  check(cohort_gatherv(own.data(), size, all.data(), sizes.data(), nullptr, COHORT_BYTE, 0, world, nullptr));
  std::vector<RankInfo> infos(sizes.size());
  std::string_view rest = all;
  for (RankInfo &other : infos) deserialize(rest, other);
  return infos;
}

// CUDA has better names than hwloc, and in a container it may have GPUs that hwloc misses.
void add_gpu(Machine &machine, const cohort_gpu_t &seen) {
  auto gpu = std::ranges::find(machine.gpus, seen.bus_id, &topology::Gpu::bus_id);
  if (gpu == machine.gpus.end()) gpu = machine.gpus.insert(gpu, {seen.bus_id, {}, {}, {}});
  if (seen.name[0] != 0) gpu->name = seen.name;
}

std::vector<Node> list_nodes(const std::vector<RankInfo> &infos) {
  std::vector<Node> nodes;
  std::map<int, size_t> places;  // by first rank
  for (int rank = 0; const RankInfo &info : infos) {
    if (places.emplace(info.first, nodes.size()).second) nodes.push_back({info.host, info.machine, {}, info.shm_bytes});
    Node &node = nodes[places[info.first]];
    for (const cohort_gpu_t &gpu : info.visible) add_gpu(node.machine, gpu);
    if (info.shm_bytes.value_or(UINT64_MAX) < node.shm_bytes.value_or(UINT64_MAX)) node.shm_bytes = info.shm_bytes;
    node.ranks.push_back({rank++, info.cpus, info.device, info.device < 0 ? "" : info.visible[info.device].bus_id});
  }
  return nodes;
}

std::vector<Transport> list_transports(const std::vector<RankInfo> &infos) {
  std::vector<Transport> transports = infos[0].transports;
  for (size_t index = 0; Transport & transport : transports) {
    for (size_t rank = 0; rank < infos.size(); ++rank) {
      const std::string &reason = infos[rank].transports.at(index).reason;
      if (!reason.empty()) transport.lacking.push_back(static_cast<int>(rank));
      if (transport.reason.empty()) transport.reason = reason;
    }
    if (transport.lacking.size() == infos.size()) transport.lacking.clear();
    ++index;
  }
  return transports;
}

// In the order of cohort_collective_t.
constexpr const char *collectives[] = {
    "barrier",   "broadcast", "reduce",         "allreduce", "scan",     "exscan",     "gather",    "scatter",
    "allgather", "alltoall",  "reduce_scatter", "gatherv",   "scatterv", "allgatherv", "alltoallv", "reduce_scatterv"};
static_assert(std::size(collectives) == last_collective);

// Asks at each power of two, and keeps the answers that differ from the one before.
void add_routes(std::vector<Route> &routes, cohort_group_t group, cohort_memory_t memory) {
  constexpr size_t most_bytes = size_t{1} << 30;
  for (int collective = COHORT_BARRIER; const char *name : collectives) {
    for (size_t count = 1; count * sizeof(double) <= most_bytes; count *= 2) {
      cohort_route_t answer = COHORT_ROUTE_INIT;
      if (cohort_query_route(static_cast<cohort_collective_t>(collective), count, COHORT_FLOAT64, COHORT_SUM, memory,
                             group, &answer) != COHORT_SUCCESS) {
        answer = {sizeof answer, "none", "", cohort_last_error(), 0};
      }
      if (count > 1 && routes.back().transport == answer.transport && routes.back().algorithm == answer.algorithm) {
        continue;
      }
      routes.push_back({name, memory == COHORT_MEMORY_HOST ? "host" : "device", count == 1 ? 0 : count * sizeof(double),
                        answer.transport, answer.algorithm, answer.reason});
    }
    ++collective;
  }
}

// The routes of device memory. They are asked of a real group, since NCCL may load and still fail to connect.
void add_device_routes(std::vector<Route> &routes, cohort_group_t world, int device) {
  int lowest = 0;
  check(cohort_allreduce(&device, &lowest, 1, COHORT_INT32, COHORT_MIN, world, nullptr));
  if (lowest < 0) return routes.push_back({"any", "device", 0, "none", "", "not every rank has a GPU"});
  tools::use_device(device);
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.memory = COHORT_MEMORY_DEVICE;
  cohort_group_t group = nullptr;
  if (cohort_group_split(world, 0, cohort_rank(world), &options, &group) != COHORT_SUCCESS) {
    return routes.push_back({"any", "device", 0, "none", "", cohort_last_error()});
  }
  add_routes(routes, group, COHORT_MEMORY_DEVICE);
  check(cohort_group_destroy(&group));
}

}  // namespace

Report survey() {
  cohort_group_t world = cohort_world();
  const RankInfo own = own_info(world);
  const std::vector<RankInfo> infos = gather(own, world);
  Report report;
  add_routes(report.routes, world, COHORT_MEMORY_HOST);
  add_device_routes(report.routes, world, own.device);
  if (!infos.empty()) {
    report.nodes = list_nodes(infos);
    report.transports = list_transports(infos);
  }
  return report;
}

}  // namespace cohort::info
