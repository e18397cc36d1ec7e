#include "bootstrap/stall_report.hpp"

#include <algorithm>
#include <cstdio>

#include "support/log.hpp"
#include "support/text.hpp"

namespace cohort::bootstrap {
namespace {

std::string describe_circle(const StallReport &report, int first) {
  const auto rank_at = [&](int hop) {
    return report.latest_ranks[static_cast<size_t>(hop) % report.latest_ranks.size()];
  };
  const int length = report.hops - first;
  const int first_named = std::max(first, report.hops - static_cast<int>(report.latest_ranks.size()));
  std::string ranks = first_named == first ? "" : "... -> ";
  for (int hop = first_named; hop < report.hops; ++hop) ranks += concat(rank_at(hop), " -> ");
  ranks += first_named == first ? concat(rank_at(first)) : "...";
  const std::string circle = length == 1
                                 ? concat("world rank ", rank_at(first), " waits for itself")
                                 : concat(length, " ranks wait for each other in a circle: world ranks ", ranks);
  if (report.last_uncertain_hop < first) return concat("deadlock: ", circle);
  return concat("stall: ", circle, ". That is a deadlock, unless data is still moving or something else ends a wait");
}

}  // namespace

void StallReport::add(int world_rank, const std::string &line, bool is_certain) {
  auto &place = lines[std::min(static_cast<size_t>(hops), lines.size() - 1)];
  std::snprintf(place.data(), place.size(), "%s", line.c_str());
  latest_ranks[static_cast<size_t>(hops) % latest_ranks.size()] = world_rank;
  if (!is_certain) last_uncertain_hop = hops;
  ++hops;
}

void StallReport::print(int first_of_circle) const noexcept {
  try {
    const int kept = std::min(hops, static_cast<int>(lines.size()));
    for (int line = 0; line < kept; ++line) {
      if (line == kept - 1 && hops > kept) print_line({concat("stall: ... and so on, through ", hops - kept, " more")});
      print_line({"stall: ", lines[static_cast<size_t>(line)].data()});
    }
    if (first_of_circle >= 0) print_line({describe_circle(*this, first_of_circle)});
  } catch (...) {  // The rest is lost.
  }
}

}  // namespace cohort::bootstrap
