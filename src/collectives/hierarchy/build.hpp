// Gives a group the links and the teams of its hierarchy.
#pragma once

#include <memory>

#include "bootstrap/connect.hpp"
#include "bootstrap/peer_table.hpp"
#include "collectives/hierarchy/hierarchy.hpp"
#include "collectives/hierarchy/levels.hpp"
#include "support/log.hpp"

namespace cohort::collectives {

struct GroupHierarchy {
  int nodes = 1;
  std::unique_ptr<Hierarchy> hierarchy;  // NULL if the group is one level
  std::string warning;                   // the first of its connections'
};

// Collective over a node. Each team within a node gets a link of the transport `shared`, unless that is NULL or fails
// there. `messages` connects the whole group, and serves every team as its last resort.
GroupHierarchy build_hierarchy(const bootstrap::PeerTable &peer_table, const cohort_transport_t *shared, Links messages,
                               const Preferences &preferences, const bootstrap::Scope &node, const DebugLog &log);

// ---- Its local steps ----

// The team and the local team (`part`) to which this rank belongs at one level. Both list ranks of the group.
struct LevelMembership {
  std::vector<int> team;  // empty if this rank doesn't reach the level
  int rank = 0;           // in the team
  std::vector<int> part;
  progress::Link *part_link = nullptr;
};

std::vector<LevelMembership> find_memberships(const std::vector<Level> &levels, int group_rank);
// Makes the teams of two levels or more, once the memberships have their links.
std::unique_ptr<Hierarchy> assemble(std::vector<Level> levels, std::vector<LevelMembership> memberships, Links messages,
                                    const Preferences &preferences);

}  // namespace cohort::collectives
