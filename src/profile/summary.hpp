// What some ranks have counted. Summaries merge on their way to the rank that prints the report.
//
// Ranks are the world's, unless a comment says otherwise. Times are in seconds.
#pragma once

#include <array>
#include <string>
#include <tuple>
#include <vector>

#include "profile/event.hpp"

namespace cohort::profile {

struct RankSeconds {
  int rank = COHORT_NO_RANK;
  double seconds = 0;
};

// The calls of one name, summed over the ranks.
struct Row {
  std::string name;
  struct Sums {
    double calls = 0, bytes = 0, seconds = 0, packing = 0;
    RankSeconds slowest{};
    TransportList transports{};
  } sums{};

  static auto fields(auto &row) { return std::tie(row.name, row.sums); }
};

// Larger groups come first, so that where a table is full, all ranks drop the same entries.
struct Key {
  int64_t negated_size = 0;
  uint64_t digest = 0;

  int64_t size() const { return -negated_size; }
  friend bool operator==(const Key &, const Key &) = default;
  friend bool operator<(const Key &a, const Key &b) {
    return std::tie(a.negated_size, a.digest) < std::tie(b.negated_size, b.digest);
  }
};

// Who is in a group.
struct Members {
  int lowest = 0;
  std::string text;  // "0-3"

  static auto fields(auto &members) { return std::tie(members.lowest, members.text); }
};

// Groups with one name, whose members lie at the same distances from each other, such as all rows of a grid.
struct Family {
  static constexpr size_t most_examples = 5;

  Key key;
  std::string tag;
  bool has_inherited_tag = false;
  int64_t groups = 0;
  int64_t accounts = 0;             // what the rows are summed over
  std::vector<Members> examples;    // the lowest
  std::vector<Row> rows;            // by name
  std::vector<RankSeconds> delays;  // for how long the others waited for a rank; by rank

  static auto fields(auto &f) {
    return std::tie(f.key, f.tag, f.has_inherited_tag, f.groups, f.accounts, f.examples, f.rows, f.delays);
  }
};

// What tells for whom the ranks of one group waited. It becomes delays once all of them have added theirs.
struct Waits {
  // Of some consecutive synchronizing calls.
  struct Window {
    double sum = 0, least = 0;  // of the waiting in them
    // Of the waiting in any of Cohort's calls meanwhile. The rank with the least was the busiest.
    double overall_sum = 0;
    RankSeconds overall_least{};
  };
  // Of a rank's other calls, such as messages and exchanges.
  struct Member {
    int group_rank = 0, rank = 0;
    double seconds = 0;
    std::array<RankSeconds, 3> awaited{};  // those of the group's ranks that took most of that
  };

  Key key, family;
  uint64_t synchronizing_calls = 0;
  std::vector<Window> windows;  // none if the ranks differ in the number of those calls
  std::vector<Member> members;

  static auto fields(auto &w) { return std::tie(w.key, w.family, w.synchronizing_calls, w.windows, w.members); }
};

struct Summary {
  int64_t ranks = 0;
  double seconds = 0;  // for which they were observed, summed
  int64_t groups = 0;
  std::vector<Row> rows;         // of all groups, by name
  std::vector<Family> families;  // by key
  std::vector<Waits> waits;      // by key

  void merge(Summary other);

  static auto fields(auto &s) { return std::tie(s.ranks, s.seconds, s.groups, s.rows, s.families, s.waits); }
};

// Both lists are by rank.
void add_delays(std::vector<RankSeconds> &into, std::vector<RankSeconds> from);
// The longest first.
std::vector<RankSeconds> longest(std::vector<RankSeconds> times, size_t count);

}  // namespace cohort::profile
