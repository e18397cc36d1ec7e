// Gives a group the links and the teams of its hierarchy.
#pragma once

#include <memory>

#include "core/engine.hpp"
#include "core/hierarchy/hierarchy.hpp"
#include "group/communicators.hpp"
#include "group/making/levels.hpp"
#include "group/roster.hpp"

namespace cohort::group {

struct GroupHierarchy {
  int nodes = 1;
  std::unique_ptr<core::Hierarchy> hierarchy;  // NULL if the group is one level
};

// Collective. Teams within a node get a link of `shared`, unless that is NULL or fails there. `messages` connects the
// whole group, and serves every team as its last resort.
GroupHierarchy build_hierarchy(const PeerTable &peer_table, const cohort_transport_t *shared, core::Link &messages,
                               const core::Preferences &preferences, const Communicators &comms, core::Engine &engine);

// ---- Its local steps ----

// This rank's place in one level. Ranks are the group's.
struct LevelMembership {
  std::vector<int> team;  // empty if this rank doesn't reach the level
  int rank = 0;           // in the team
  std::vector<int> part;
  core::Link *part_link = nullptr;
};

std::vector<LevelMembership> find_memberships(const std::vector<Level> &levels, int group_rank);
// For two levels or more, once the places have their links.
std::unique_ptr<core::Hierarchy> assemble(std::vector<Level> levels, std::vector<LevelMembership> memberships,
                                          core::Link &messages, const core::Preferences &preferences);

}  // namespace cohort::group
