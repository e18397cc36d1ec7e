// What a group knows of each of its ranks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bootstrap/communicators.hpp"
#include "support/settings.hpp"
#include "topology/placement.hpp"

namespace cohort::bootstrap {

struct Member {
  uint64_t process = 0;  // the same in every group, also among processes of several MPI worlds
  int world_rank = 0;
  topology::Placement placement;
  const std::string *host = nullptr;  // lasts as long as the process
  bool has_gpu = false;               // that this group may use
  bool mpi_is_cuda_aware = false;
  bool has_nvlink = false;  // between the GPUs that it may choose, as far as it knows
};

using PeerTable = std::vector<Member>;

// Collective. Fails on all ranks if their settings differ.
PeerTable build_peer_table(Communicators &comms, const Settings &settings);

// The ranks that share a piece of hardware with `rank`, itself included, in order.
std::vector<int> neighbours(const PeerTable &peer_table, int rank, cohort_level_t level);

// For messages: "ranks 2-3 (on node-b) and rank 7 (on node-c)", from ascending ranks. A long list is cut short.
std::string with_hosts(const PeerTable &peer_table, std::span<const int> ranks);

}  // namespace cohort::bootstrap
