#include "collectives/hierarchy/build.hpp"

#include <algorithm>
#include <numeric>

namespace cohort::collectives {

std::vector<LevelMembership> find_memberships(const std::vector<Level> &levels, int group_rank) {
  std::vector<LevelMembership> memberships(levels.size());
  memberships[0].team.resize(static_cast<size_t>(levels[0].partition.ranks()));
  std::iota(memberships[0].team.begin(), memberships[0].team.end(), 0);
  memberships[0].rank = group_rank;
  for (size_t i = 0; i < levels.size(); ++i) {
    const Partition &partition = levels[i].partition;
    LevelMembership &membership = memberships[i];
    const int own_part = partition.part_of(membership.rank);
    const int position = partition.position_of(membership.rank);
    for (const int rank : partition.members(own_part))
      membership.part.push_back(membership.team[static_cast<size_t>(rank)]);
    if (levels[i].is_last() || position >= partition.smallest()) break;

    LevelMembership &rail = memberships[i + 1];
    rail.rank = own_part;
    rail.team.reserve(static_cast<size_t>(partition.parts()));
    for (int part = 0; part < partition.parts(); ++part) {
      rail.team.push_back(membership.team[static_cast<size_t>(partition.members(part)[static_cast<size_t>(position)])]);
    }
  }
  return memberships;
}

namespace {

// The team of all parts' leaders, if that is no rail and this rank is in it. Its members are ranks of the group.
std::vector<int> leaders_off_the_rails(const Level &level, const LevelMembership &membership) {
  const Partition &partition = level.partition;
  const int own_leader = level.leader_of(partition.part_of(membership.rank));
  std::vector<int> ranks;
  if (partition.position_of(membership.rank) != own_leader || level.leaders_are_a_rail()) return ranks;
  for (int part = 0; part < partition.parts(); ++part) {
    const int rank = partition.members(part)[static_cast<size_t>(level.leader_of(part))];
    ranks.push_back(membership.team[static_cast<size_t>(rank)]);
  }
  ranks.shrink_to_fit();
  return ranks;
}

}  // namespace

// From the top down, since each level's team is the rail of the one before.
std::unique_ptr<Hierarchy> assemble(std::vector<Level> levels, std::vector<LevelMembership> memberships, Links messages,
                                    const Preferences &preferences) {
  const auto new_team = [&](std::vector<int> members, int rank, int nodes, progress::Link *shared,
                            std::unique_ptr<Hierarchy> hierarchy) {
    return std::make_unique<Team>(Team::Membership{std::move(members), rank, nodes, false},
                                  Links{shared, messages.bytes, nullptr, messages.router, messages.largest_tag},
                                  preferences, std::move(hierarchy));
  };
  std::unique_ptr<Team> rail;
  for (size_t i = levels.size() - 1;; --i) {
    Level &level = levels[i];
    LevelMembership &membership = memberships[i];
    if (membership.team.empty()) continue;
    if (level.is_last()) {
      rail = new_team(std::move(membership.team), membership.rank, level.nodes, membership.part_link, nullptr);
      continue;
    }
    auto local = new_team(std::move(membership.part), level.partition.position_of(membership.rank), 1,
                          membership.part_link, nullptr);
    const int part = level.partition.part_of(membership.rank);
    Hierarchy::Teams teams{std::move(local), std::move(rail), nullptr, level.leader_of(part)};
    if (std::vector<int> leaders = leaders_off_the_rails(level, membership); !leaders.empty())
      teams.leaders = new_team(std::move(leaders), part, level.nodes, nullptr, nullptr);
    const bool divides_nodes = level.divides_nodes();
    auto hierarchy =
        std::make_unique<Hierarchy>(std::move(level.partition), membership.rank, divides_nodes, std::move(teams));
    if (i == 0) return hierarchy;
    rail = new_team(std::move(membership.team), membership.rank, level.nodes, nullptr, std::move(hierarchy));
  }
}

GroupHierarchy build_hierarchy(const bootstrap::PeerTable &peer_table, const cohort_transport_t *shared, Links messages,
                               const Preferences &preferences, const bootstrap::Scope &node, const DebugLog &log) {
  std::vector<Level> levels;
  std::vector<LevelMembership> memberships;
  node.attempt.run([&] {
    std::vector<topology::Placement> placements(peer_table.size());
    for (size_t i = 0; i < placements.size(); ++i) placements[i] = peer_table.placement_of(static_cast<int>(i));
    levels = find_levels(std::move(placements), shared != nullptr);
    // Only rails get communicators, so leaders that offload must be one.
    for (Level &level : levels) {
      if (preferences.may_offload() && !level.leaders_are_a_rail()) level.leaders.clear();
    }
    memberships = find_memberships(levels, node.oob.rank_in_whole(node.oob.rank()));
  });
  if (!node.attempt.goes_on(node.oob)) return {};
  for (size_t i = 0; i < levels.size(); ++i) log.write([&] { return concat("level ", i, ": ", describe(levels[i])); });
  GroupHierarchy built;
  built.nodes = levels[0].nodes;
  if (levels.size() == 1) return built;

  for (size_t i = 0; i < levels.size() && shared != nullptr; ++i) {
    if (levels[i].is_last() && levels[i].nodes > 1) break;
    const std::span<const int> part = memberships[i].part;
    bootstrap::Connection connection = bootstrap::connect(*shared, part.size() > 1 ? part : part.first(0), node);
    memberships[i].part_link = connection.link;
    log.write([&] {
      return concat("level ", i, ": ", shared->name,
                    connection.trouble.empty() ? " connects each local team" : " failed ", connection.trouble);
    });
    if (built.warning.empty()) built.warning = std::move(connection.warning);
  }
  node.attempt.run(
      [&] { built.hierarchy = assemble(std::move(levels), std::move(memberships), messages, preferences); });
  return built;
}

}  // namespace cohort::collectives
