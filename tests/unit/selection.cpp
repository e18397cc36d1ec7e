// The table of rules, the shortcut past it, and the levels into which ranks fall.
#include "collectives/selection.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <set>

#include "collectives/algorithms/catalogue.hpp"
#include "collectives/hierarchy/levels.hpp"

using namespace cohort;
using namespace cohort::algorithms;

namespace {

std::vector<cohort_collective_t> all_collectives() {
  std::vector<cohort_collective_t> all;
  for (int number = COHORT_BARRIER; number <= last_collective; ++number) {
    all.push_back(static_cast<cohort_collective_t>(number));
  }
  return all;
}

// Situations at the corners of a rule's ranges, with and without each means.
std::vector<Situation> corners_of(const Rule &rule) {
  std::vector<Situation> corners;
  for (unsigned bits = 0; bits < 64; ++bits) {
    const auto bit = [&](int index) { return (bits >> index & 1U) != 0; };
    corners.push_back({.collective = rule.collective,
                       .ranks = bit(0) ? rule.ranks.least : rule.ranks.most,
                       .nodes = bit(1) ? rule.nodes.least : rule.nodes.most,
                       .block_bytes = bit(2) ? rule.bytes.least : rule.bytes.most,
                       .commutes = bit(3),
                       .can_share = bit(4),
                       .can_split = bit(5)});
  }
  return corners;
}

constexpr Rule allreduce_by(const Algorithm &algorithm, Interval<size_t> bytes, Interval<int> ranks = any_ranks) {
  return {COHORT_ALLREDUCE, ranks, bytes, &algorithm, ""};
}

// How many ranks share each piece of hardware. Consecutive ranks fill it, unless they are dealt out node by node.
struct Machine {
  uint64_t ranks, node, package, numa, l3;
  bool is_dealt = false;

  std::vector<topology::Placement> placements() const {
    std::vector<topology::Placement> all;
    const uint64_t nodes = (ranks + node - 1) / node;
    for (uint64_t rank = 0; rank < ranks; ++rank) {
      const uint64_t core = is_dealt ? rank % nodes * node + rank / nodes : rank;
      all.push_back({core / node, core / package, core / numa, core / l3});
    }
    return all;
  }
};

// The largest part of each level.
std::string parts_of(const Machine &machine, bool shares_memory = true) {
  std::string text;
  for (const collectives::Level &level : collectives::find_levels(machine.placements(), shares_memory)) {
    text += concat(text.empty() ? "" : " x ", level.partition.largest());
  }
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rules)

BOOST_AUTO_TEST_CASE(every_collective_ends_in_a_catch_all) {
  for (const cohort_collective_t collective : all_collectives()) {
    const Rule &last = default_rules(collective).back();
    BOOST_TEST((last.algorithm->build != nullptr && !last.algorithm->needs_commuting), "collective " << collective);
    BOOST_TEST((last.ranks.contains(1) && last.ranks.contains(INT_MAX)));
    BOOST_TEST((last.nodes.contains(1) && last.nodes.contains(INT_MAX)));
    BOOST_TEST((last.bytes.contains(0) && last.bytes.contains(SIZE_MAX)));
  }
}

BOOST_AUTO_TEST_CASE(every_rule_can_win_and_keeps_its_preconditions) {
  for (const cohort_collective_t collective : all_collectives()) {
    const std::span<const Rule> table = default_rules(collective);
    for (const Rule &rule : table) {
      BOOST_REQUIRE(std::ranges::count(candidates(collective), rule.algorithm) == 1);
      std::set<const Rule *> winners;
      for (const Situation &situation : corners_of(rule)) {
        const Rule *chosen = first_match(table, situation);
        BOOST_REQUIRE(chosen->collective == collective);
        BOOST_REQUIRE(situation.commutes || !chosen->algorithm->needs_commuting);
        // The shortcut counts on this.
        if (!situation.can_split) BOOST_REQUIRE((chosen->algorithm == &shared_memory) == situation.can_share);
        winners.insert(chosen);
      }
      BOOST_TEST(winners.contains(&rule), "rule " << &rule - table.data() << " of collective " << collective);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_first_rule_that_applies_wins) {
  const Rule table[] = {
      allreduce_by(native, any_bytes),
      {COHORT_ALLREDUCE, {4, 8}, {100, 200}, look_up(COHORT_ALLREDUCE, "ring"), "", {2, 4}},
      allreduce_by(*look_up(COHORT_ALLREDUCE, "rabenseifner"), {0, 200}),
      {COHORT_GATHERV, any_ranks, {0, 200}, look_up(COHORT_GATHERV, "direct"), ""},
  };
  BOOST_TEST((first_match(table, {.collective = COHORT_ALLREDUCE, .can_delegate = true}) == &table[0]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 8, 2, 200, true}) == &table[1]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 8, 2, 200, false}) == &table[2]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 8, 1, 200, true}) == &table[2]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 9, 2, 200, true}) == &table[2]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 4, 2, 99, true}) == &table[2]));
  BOOST_TEST((first_match(table, {COHORT_ALLREDUCE, 4, 2, 201, true}) == nullptr));
  BOOST_TEST((first_match(table, {COHORT_GATHERV, 4, 2, 201, true}) == &table[3]));
}

BOOST_AUTO_TEST_CASE(the_shortcut_ends_where_a_users_rule_begins) {
  cohort_transport_t table{};
  table.open = [](const cohort_site_t *, void **) { return COHORT_SUCCESS; };
  table.close = [](void *) {};
  table.offer = [](void *, cohort_offer_t *offer) { *offer = {UINT64_MAX, 8, nullptr}; };
  progress::Link link(table, "", {0, 1, 2, 3}, 0, nullptr);
  const collectives::TeamFacts facts{.ranks = 4, .links = {&link, &link}};

  const Algorithm &ring = *look_up(COHORT_ALLREDUCE, "ring");
  const auto limit = [&](const char *forced, std::vector<Rule> rules) {
    const collectives::Preferences preferences(forced, std::move(rules));
    const size_t bytes = collectives::fast_path_limit(COHORT_ALLREDUCE, facts, preferences);
    collectives::Call call{};
    call.collective = COHORT_ALLREDUCE;
    call.element_size = 1;
    call.count = bytes - 1;
    if (bytes != 0) BOOST_TEST(collectives::select(call, facts, preferences).algorithm == nullptr);
    call.count = bytes;
    if (bytes != SIZE_MAX) BOOST_TEST(collectives::select(call, facts, preferences).algorithm == &ring);
    return bytes;
  };
  BOOST_TEST(limit("", {}) == SIZE_MAX);
  BOOST_TEST(limit("allreduce:ring", {}) == 0U);
  BOOST_TEST(limit("allreduce:shm", {allreduce_by(ring, any_bytes)}) == SIZE_MAX);
  BOOST_TEST(limit("", {allreduce_by(ring, {1000, 2000})}) == 1000U);
  BOOST_TEST(limit("", {allreduce_by(ring, any_bytes, {5, 8})}) == SIZE_MAX);
  BOOST_TEST(limit("", {allreduce_by(shared_memory, {0, 99}), allreduce_by(ring, any_bytes)}) == 100U);
  BOOST_TEST(limit("", {allreduce_by(shared_memory, {50, 99}), allreduce_by(ring, any_bytes)}) == 0U);
  BOOST_TEST(limit("", {allreduce_by(shared_memory, any_bytes), allreduce_by(ring, any_bytes)}) == SIZE_MAX);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(levels)

BOOST_AUTO_TEST_CASE(small_nodes_stay_whole) {
  BOOST_TEST(parts_of({1, 1, 1, 1, 1}) == "1");
  BOOST_TEST(parts_of({16, 16, 8, 8, 4}) == "16");
  BOOST_TEST(parts_of({1024, 1, 1, 1, 1}) == "1024");
  BOOST_TEST(parts_of({4, 2, 2, 2, 2}) == "2 x 2");
  BOOST_TEST(parts_of({33, 16, 8, 8, 4}) == "16 x 3");
}

BOOST_AUTO_TEST_CASE(large_nodes_divide_at_the_lowest_useful_level) {
  BOOST_TEST(parts_of({32, 32, 16, 16, 16}) == "16 x 2");
  BOOST_TEST(parts_of({32, 32, 16, 8, 2}) == "8 x 4");
  BOOST_TEST(parts_of({128, 128, 64, 16, 8}) == "8 x 16");
  BOOST_TEST(parts_of({256, 256, 128, 32, 8}) == "8 x 4 x 8");
  BOOST_TEST(parts_of({131072, 128, 64, 16, 8}) == "8 x 16 x 1024");
  BOOST_TEST(parts_of({1024, 128, 64, 16, 8, true}) == "8 x 16 x 8");
}

BOOST_AUTO_TEST_CASE(teams_follow_numa_nodes_under_one_cache) {
  BOOST_TEST(parts_of({48, 48, 48, 12, 48}) == "12 x 4");
  BOOST_TEST(parts_of({48, 48, 24, 12, 24}) == "12 x 4");
  BOOST_TEST(parts_of({4800, 48, 48, 12, 48}) == "12 x 4 x 100");
  BOOST_TEST(parts_of({32, 32, 32, 2, 16}) == "16 x 2");
}

BOOST_AUTO_TEST_CASE(many_ranks_divide_even_if_the_hardware_does_not) {
  BOOST_TEST(parts_of({32, 32, 32, 32, 32}) == "32");
  BOOST_TEST(parts_of({128, 128, 128, 128, 128}) == "16 x 8");
  BOOST_TEST(parts_of({112, 112, 56, 56, 56}) == "14 x 8");
}

BOOST_AUTO_TEST_CASE(only_shared_memory_divides_a_node) {
  BOOST_TEST(parts_of({128, 128, 64, 16, 8}, false) == "128");
  BOOST_TEST(parts_of({256, 128, 64, 16, 8}, false) == "128 x 2");
}

BOOST_AUTO_TEST_SUITE_END()
