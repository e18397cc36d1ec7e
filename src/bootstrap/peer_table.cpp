#include "bootstrap/peer_table.hpp"

#include <algorithm>
#include <cstring>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace cohort::bootstrap {

PeerTable PeerTable::subset(std::span<const int> ranks, int own_rank) const {
  const auto select = [&]<class Value>(const std::vector<Value> &column) {
    std::vector<Value> selected(column.empty() ? 0 : ranks.size());
    for (size_t i = 0; i < selected.size(); ++i) selected[i] = column[static_cast<size_t>(ranks[i])];
    return selected;
  };
  Columns columns{
      select(columns_.nodes), select(columns_.stamps), select(columns_.world_ranks), select(columns_.places), {}};
  const bool keeps_ranks = ranks.back() == std::ssize(ranks) - 1 && std::ranges::is_sorted(ranks);
  if (columns.world_ranks.empty() && !keeps_ranks) columns.world_ranks.assign(ranks.begin(), ranks.end());
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (columns.nodes[i] == columns.nodes[static_cast<size_t>(own_rank)])
      columns.node_ranks.push_back(static_cast<int>(i));
  }
  return {nodes_, std::move(columns), is_provisional_};
}

std::string_view PeerTable::host_of(int rank) const {
  const char *name = &nodes_->names[node_of(rank) * nodes_->name_bytes];
  return {name, strnlen(name, nodes_->name_bytes)};
}

uint64_t PeerTable::process_of(int rank) const {
  return mix(mix(digest_of_text(host_of(rank)), static_cast<uint64_t>(world_rank_of(rank))),
             columns_.stamps[static_cast<size_t>(rank)]);
}

topology::Placement PeerTable::placement_of(int rank) const {
  const Place place = columns_.places.empty() ? Place{} : columns_.places[static_cast<size_t>(rank)];
  const uint64_t node = uint64_t{node_of(rank)} << 32;
  return {node, node + place.package, node + place.numa, node + place.l3, place.nic_distance};
}

int first_neighbour(const PeerTable &peer_table, int rank, cohort_level_t level) {
  const auto piece_of = [&](int other) { return peer_table.placement_of(other).at(level); };
  return *std::ranges::find(peer_table.node_ranks(), piece_of(rank), piece_of);
}

std::string with_hosts(const PeerTable &peer_table, std::span<const int> ranks) {
  constexpr int most_hosts = 6;
  std::vector<int> rest(ranks.begin(), ranks.end());
  std::string text;
  for (int hosts = 0; hosts < most_hosts && !rest.empty(); ++hosts) {
    const std::string_view host = peer_table.host_of(rest[0]);
    const auto here =
        std::stable_partition(rest.begin(), rest.end(), [&](int rank) { return peer_table.host_of(rank) != host; });
    text += concat(hosts == 0 ? "" : " and ", rank_list({here, rest.end()}), " (on ", host, ")");
    rest.erase(here, rest.end());
  }
  return rest.empty() ? text : concat(text, " and ", rest.size(), " more");
}

}  // namespace cohort::bootstrap
