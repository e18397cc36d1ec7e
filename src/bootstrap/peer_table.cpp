#include "bootstrap/peer_table.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <mutex>
#include <set>

#include "bootstrap/agree.hpp"
#include "bootstrap/hardware.hpp"
#include "bootstrap/transports.hpp"
#include "gpu/device.hpp"
#include "progress/waiting.hpp"
#include "support/hash.hpp"
#include "topology/oversubscription.hpp"
#include "transports/mpi/awareness.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {
namespace {

struct PeerInfo {
  SettingDigests settings;
  Member member;
  topology::CpuShare cpus;
  std::array<char, 64> host;
  bool knows_machine;  // if not, its placement tells only the node
  bool knows_devices = false;
  bool may_use_any_memory = false;  // it has a GPU, and the option "memory" is ANY
};

// Many ranks and many groups share each name.
const std::string *interned(const char *host) {
  static std::mutex mutex;
  static auto &names = *new std::set<std::string, std::less<>>;
  const std::lock_guard lock(mutex);
  const auto known = names.find(host);
  return &*(known != names.end() ? known : names.emplace(host).first);
}

PeerInfo own_info(const Settings &settings) {
  std::array<char, MPI_MAX_PROCESSOR_NAME> host{};
  int length = 0;
  mpi::check(PMPI_Get_processor_name(host.data(), &length), "MPI_Get_processor_name");
  int world_rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  const topology::Machine unknown;
  const topology::Machine *machine = topology::known_machine(topology::Detail::processors);
  const topology::Placement placement =
      topology::local_placement(machine != nullptr ? *machine : unknown, host.data(), world_rank);
  static const uint64_t process = digest_of(
      std::array<uint64_t, 4>{placement.node, static_cast<uint64_t>(getpid()), static_cast<uint64_t>(world_rank),
                              static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count())});
  PeerInfo info{digests_of(settings),
                {process, world_rank, placement, nullptr},
                topology::local_cpu_share(),
                {},
                machine != nullptr};
  std::string_view(host.data()).copy(info.host.data(), info.host.size() - 1);
  info.member.has_gpu =
      settings.memory != COHORT_MEMORY_HOST && allows(settings.transports, "cuda") && gpu::is_available();
  info.member.mpi_is_cuda_aware =
      info.member.has_gpu && (settings.cuda_aware_mpi ? *settings.cuda_aware_mpi : mpi::is_cuda_aware());
  info.may_use_any_memory = info.member.has_gpu && settings.memory == COHORT_MEMORY_ANY;
  if (const topology::Machine *detailed = topology::known_machine(topology::Detail::devices)) {
    info.knows_devices = true;
    info.member.has_nvlink = info.member.has_gpu && sees_nvlink(*detailed);
  }
  return info;
}

// NVLink matters where a group chooses between NCCL and staging by size, and has no network in the way.
bool needs_devices(const std::vector<PeerInfo> &infos) {
  return infos.size() > 1 && std::ranges::all_of(infos, [&](const PeerInfo &info) {
           return info.may_use_any_memory && info.member.placement.node == infos[0].member.placement.node;
         });
}

void compare_settings(const std::vector<PeerInfo> &infos) {
  for (size_t setting = 0; setting < SettingDigests().size(); ++setting) {
    std::vector<int> others;
    for (size_t rank = 0; rank < infos.size(); ++rank) {
      if (infos[rank].settings[setting] != infos[0].settings[setting]) others.push_back(static_cast<int>(rank));
    }
    if (!others.empty()) {
      fail(COHORT_ERR_MISMATCH, setting_name(setting), " differs between rank 0 and ", rank_list(others),
           "; give all ranks the same environment and options");
    }
  }
}

}  // namespace

PeerTable build_peer_table(Communicators &comms, const Settings &settings) {
  const auto rank = static_cast<size_t>(comms.rank());
  std::vector<PeerInfo> infos;
  const auto exchange_infos = [&] {
    agree(comms, [&] {
      infos.resize(static_cast<size_t>(comms.size()));
      infos[rank] = own_info(settings);
    });
    comms.allgather(infos.data(), sizeof(PeerInfo)).wait();
  };
  exchange_infos();
  const bool with_devices = needs_devices(infos);
  // The hardware is looked up only if some process doesn't know it in this detail from an earlier group.
  if (!std::ranges::all_of(infos, with_devices ? &PeerInfo::knows_devices : &PeerInfo::knows_machine)) {
    const auto node_of = [](const PeerInfo &info) { return info.member.placement.node; };
    const auto first = std::ranges::find(infos, node_of(infos[rank]), node_of) - infos.begin();
    learn_machine(comms, static_cast<int>(first),
                  with_devices ? topology::Detail::devices : topology::Detail::processors);
    exchange_infos();
  }

  PeerTable peer_table;
  agree(comms, [&] {
    compare_settings(infos);
    std::vector<topology::CpuShare> shares;
    peer_table.reserve(infos.size());
    for (const PeerInfo &info : infos) {
      peer_table.emplace_back(info.member).host = interned(info.host.data());
      if (info.cpus.kernel == infos[rank].cpus.kernel) shares.push_back(info.cpus);
    }
    if (topology::is_oversubscribed(infos[rank].cpus, shares)) progress::note_oversubscription();
  });
  return peer_table;
}

std::vector<int> neighbours(const PeerTable &peer_table, int rank, cohort_level_t level) {
  const uint64_t own = peer_table[static_cast<size_t>(rank)].placement.at(level);
  std::vector<int> ranks;
  for (size_t other = 0; other < peer_table.size(); ++other) {
    if (peer_table[other].placement.at(level) == own) ranks.push_back(static_cast<int>(other));
  }
  return ranks;
}

std::string with_hosts(const PeerTable &peer_table, std::span<const int> ranks) {
  constexpr int most_hosts = 6;
  std::vector<int> rest(ranks.begin(), ranks.end());
  std::string text;
  for (int hosts = 0; hosts < most_hosts && !rest.empty(); ++hosts) {
    const std::string *host = peer_table[static_cast<size_t>(rest[0])].host;
    const auto here = std::stable_partition(
        rest.begin(), rest.end(), [&](int rank) { return peer_table[static_cast<size_t>(rank)].host != host; });
    text += concat(hosts == 0 ? "" : " and ", rank_list({here, rest.end()}), " (on ", *host, ")");
    rest.erase(here, rest.end());
  }
  return rest.empty() ? text : concat(text, " and ", rest.size(), " more");
}

}  // namespace cohort::bootstrap
