// Into which levels a group's ranks fall.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "collectives/hierarchy/partition.hpp"
#include "topology/placement.hpp"

namespace cohort::collectives {

// The first level is the whole group. Each later one is a rail of the one before, and has a rank for each of its
// parts. All rails of a level have the shape of rail 0.
struct Level {
  Partition partition;
  int nodes;
  // The position of each part's leader, which is the first of those nearest to a NIC. Empty if all are 0, as they are
  // unless each part is a node.
  std::vector<int> leaders;

  int leader_of(int part) const { return leaders.empty() ? 0 : leaders[static_cast<size_t>(part)]; }
  bool leaders_are_a_rail() const { return std::ranges::count(leaders, leader_of(0)) == std::ssize(leaders); }
  // The last level is one part.
  bool is_last() const { return partition.parts() == 1; }
  bool divides_nodes() const { return partition.parts() > nodes; }
};

// The same on all ranks. Without shared memory there is nothing to gain from dividing a node.
std::vector<Level> find_levels(std::vector<topology::Placement> placements, bool shares_memory);

// For the debug log: how the level is divided, and why.
std::string describe(const Level &level);

}  // namespace cohort::collectives
