// What a group knows of each of its ranks.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "topology/placement.hpp"

namespace cohort::bootstrap {

// It takes 6 to 14 bytes for each rank. The nodes' names are kept once for a group and all that are made from it.
class PeerTable {
 public:
  struct Nodes {
    std::vector<char> names;  // each padded with zeros
    size_t name_bytes = 0;
  };
  // A rank's package, NUMA node and L3, numbered within its node, and how far it is from a NIC.
  struct Place {
    static constexpr uint32_t most = 1023;
    uint32_t package : 10, numa : 10, l3 : 10, nic_distance : 2;
  };
  // All but the last have an entry for each rank.
  struct Columns {
    std::vector<uint32_t> nodes;
    std::vector<uint16_t> stamps;  // tell apart processes of several MPI worlds that have the same host and world rank
    std::vector<int> world_ranks;  // empty if they equal the ranks
    std::vector<Place> places;     // empty if no node is divided
    std::vector<int> node_ranks;
  };

  PeerTable() = default;
  PeerTable(std::shared_ptr<const Nodes> nodes, Columns columns, bool is_provisional)
      : nodes_(std::move(nodes)), columns_(std::move(columns)), is_provisional_(is_provisional) {}
  // For a group of some of these ranks, in any order.
  PeerTable subset(std::span<const int> ranks, int own_rank) const;

  size_t size() const { return columns_.nodes.size(); }
  // The same for the ranks of a node. The numbers may have gaps.
  uint32_t node_of(int rank) const { return columns_.nodes[static_cast<size_t>(rank)]; }
  std::string_view host_of(int rank) const;
  int world_rank_of(int rank) const {
    return columns_.world_ranks.empty() ? rank : columns_.world_ranks[static_cast<size_t>(rank)];
  }
  // The same in every group, also among processes of several MPI worlds.
  uint64_t process_of(int rank) const;
  // Its numbers can be compared only within this table.
  topology::Placement placement_of(int rank) const;

  // Those on this rank's node, in order.
  std::span<const int> node_ranks() const { return columns_.node_ranks; }
  bool is_one_node() const { return node_ranks().size() == size(); }
  // Whether some rank couldn't tell where it runs, so that a later group should ask again.
  bool is_provisional() const { return is_provisional_; }

 private:
  std::shared_ptr<const Nodes> nodes_;
  Columns columns_;
  bool is_provisional_ = false;
};

// The lowest rank that shares a piece of hardware with `rank`, which is on this rank's node.
int first_neighbour(const PeerTable &peer_table, int rank, cohort_level_t level);

// For messages: "ranks 2-3 (on node-b) and rank 7 (on node-c)", from ascending ranks. A long list is cut short.
std::string with_hosts(const PeerTable &peer_table, std::span<const int> ranks);

}  // namespace cohort::bootstrap
