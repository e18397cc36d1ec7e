#include "collectives/hierarchy/levels.hpp"

#include <algorithm>
#include <optional>
#include <span>

#include "support/text.hpp"

namespace cohort::collectives {
namespace {

// Up to this many ranks read each other's memory directly, even across packages.
constexpr int few_ranks = 16;
// More ranks than this are always divided, even if they share a cache or are unbound.
constexpr int many_ranks = 32;
// A level must cut the number of readers by this factor to be worth its two further waits.
constexpr int least_gain = 4;
// Each division of a node costs a rank one more link, and its links share 4 MiB.
constexpr int most_divisions = 2;

std::vector<uint64_t> keys_at(std::span<const topology::Placement> placements, cohort_level_t level) {
  std::vector<uint64_t> keys(placements.size());
  std::ranges::transform(placements, keys.begin(), [&](const topology::Placement &at) { return at.at(level); });
  return keys;
}

// Ranks with equal keys form a part. A part that would be too large is divided evenly into runs of a few ranks.
Partition modest_parts(std::vector<uint64_t> keys) {
  const Partition whole(keys);
  for (int part = 0; part < whole.parts(); ++part) {
    const RankSpan members = whole.members(part);
    const size_t size = members.size();
    const size_t runs = size > many_ranks ? (size + few_ranks - 1) / few_ranks : 1;
    for (size_t position = 0; position < size; ++position)
      keys[static_cast<size_t>(members[position])] = whole.ranks_before(part) + position * runs / size;
  }
  return Partition(keys);
}

// Ranks have equal keys if they share both their cache and their NUMA node. Either may hold several of the other.
std::vector<uint64_t> keys_of_nearest(std::span<const topology::Placement> placements) {
  const Partition caches(keys_at(placements, COHORT_LEVEL_L3));
  const Partition memories(keys_at(placements, COHORT_LEVEL_NUMA));
  std::vector<uint64_t> keys;
  keys.reserve(placements.size());
  for (int rank = 0; rank < caches.ranks(); ++rank)
    keys.push_back(static_cast<uint64_t>(caches.part_of(rank)) << 32 | static_cast<uint64_t>(memories.part_of(rank)));
  return keys;
}

std::optional<Partition> divide_nodes(std::span<const topology::Placement> placements, const Partition &nodes) {
  if (nodes.largest() <= few_ranks) return std::nullopt;
  const auto pays = [&](const Partition &parts) {
    const int further = parts.parts() - nodes.parts();
    return further > 0 && further * least_gain <= nodes.ranks() - nodes.parts();
  };
  if (Partition parts = modest_parts(keys_of_nearest(placements)); pays(parts)) return parts;
  for (const cohort_level_t level : {COHORT_LEVEL_NUMA, COHORT_LEVEL_L3, COHORT_LEVEL_PACKAGE, COHORT_LEVEL_NODE}) {
    if (Partition parts = modest_parts(keys_at(placements, level)); pays(parts)) return parts;
  }
  return std::nullopt;
}

std::vector<int> nearest_to_nics(std::span<const topology::Placement> placements, const Partition &nodes) {
  std::vector<int> positions(static_cast<size_t>(nodes.parts()));
  for (int node = 0; node < nodes.parts(); ++node) {
    const RankSpan members = nodes.members(node);
    const auto distance = [&](size_t position) {
      return placements[static_cast<size_t>(members[position])].nic_distance;
    };
    size_t nearest = 0;
    for (size_t position = 1; position < members.size(); ++position) {
      if (distance(position) < distance(nearest)) nearest = position;
    }
    positions[static_cast<size_t>(node)] = static_cast<int>(nearest);
  }
  if (*std::ranges::max_element(positions) == 0) positions.clear();
  return positions;
}

}  // namespace

std::vector<Level> find_levels(std::vector<topology::Placement> placements, bool shares_memory) {
  std::vector<Level> levels;
  for (;;) {
    const Partition nodes(keys_at(placements, COHORT_LEVEL_NODE));
    std::optional<Partition> parts;
    if (shares_memory && levels.size() < most_divisions) parts = divide_nodes(placements, nodes);
    if (!parts) parts = nodes.largest() > 1 ? nodes : Partition(std::vector<uint64_t>(placements.size()));
    Level &level = levels.emplace_back(Level{std::move(*parts), nodes.parts(), {}});
    if (level.is_last()) return levels;
    if (!level.divides_nodes()) level.leaders = nearest_to_nics(placements, level.partition);

    std::vector<topology::Placement> rail;
    rail.reserve(static_cast<size_t>(level.partition.parts()));
    for (int part = 0; part < level.partition.parts(); ++part) {
      rail.push_back(placements[static_cast<size_t>(level.partition.members(part)[0])]);
    }
    placements = std::move(rail);
  }
}

std::string describe(const Level &level) {
  const Partition &parts = level.partition;
  const std::string ranks = concat(parts.ranks(), " ranks on ", level.nodes, level.nodes == 1 ? " node" : " nodes");
  if (level.is_last())
    return concat(ranks, " form one team, since ",
                  level.nodes > 1 ? "no two share a node" : "dividing them would not pay");
  return concat(ranks, " form ", parts.parts(), " local teams of ", parts.smallest(), " to ", parts.largest(), ", ",
                level.divides_nodes() ? concat("by shared hardware, since a node has more than ", few_ranks)
                                      : "one for each node",
                level.leaders.empty()
                    ? ""
                    : concat(", led by the members nearest to a NIC: member ", level.leaders[0], " on the first"));
}

}  // namespace cohort::collectives
