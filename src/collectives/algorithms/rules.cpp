#include "collectives/algorithms/rules.hpp"

#include <algorithm>
#include <array>

#include "collectives/algorithms/catalogue.hpp"
#include "support/collective_traits.hpp"

namespace cohort::algorithms {
namespace {

constexpr size_t KiB = 1024;
constexpr size_t MiB = 1024 * KiB;

constexpr Interval<int> ranks_to(int most) { return {1, most}; }
constexpr Interval<int> ranks_from(int least) { return {least, INT_MAX}; }
constexpr Interval<size_t> up_to(size_t most) { return {0, most}; }
constexpr Interval<size_t> from(size_t least) { return {least, SIZE_MAX}; }

constexpr const char *by_levels = "ranks that share a cache or a node combine first, so less crosses between them";

constexpr Rule in_levels(cohort_collective_t collective, Interval<size_t> bytes = any_bytes) {
  return {collective, any_ranks, bytes, &hierarchical, by_levels};
}
constexpr const char *by_nodes = "each node's small blocks travel together, so messages grow with nodes and not ranks";

constexpr Rule by_node(cohort_collective_t collective, Interval<int> ranks, Interval<size_t> bytes = any_bytes) {
  return {collective, ranks, bytes, &hierarchical, by_nodes, {2, INT_MAX}};
}
constexpr Rule in_memory(cohort_collective_t collective) {
  return {collective, any_ranks, any_bytes, &shared_memory, "all ranks share a node"};
}

// An unknown name doesn't compile.
consteval Rule rule(cohort_collective_t collective, Interval<int> ranks, Interval<size_t> bytes, const char *name,
                    const char *reason) {
  const Algorithm *algorithm = look_up(collective, name);
  return {algorithm->collective, ranks, bytes, algorithm, reason};
}

constexpr const char *few_rounds = "small enough that latency counts most, so the fewest rounds win";
constexpr const char *few_ranks = "so few ranks that a direct exchange has no more rounds, and copies least";
constexpr const char *few_bytes = "large enough that bandwidth counts most, so the fewest bytes win";
constexpr const char *balanced = "latency and bandwidth both count: few bytes, in logarithmically many rounds";
constexpr const char *one_child = "too large to send to several ranks at once, too small to split";
constexpr const char *pipelined = "long enough to fill a pipeline through all ranks";
constexpr const char *ordered_rounds = "the operator doesn't commute: rank order in the fewest rounds";
constexpr const char *ordered_bytes = "the operator doesn't commute: rank order with the fewest bytes";
constexpr const char *no_common_size = "no rank knows all sizes, so each block goes straight to its rank";
constexpr const char *logarithmic = "logarithmically many rounds at any size";

// The thresholds are where the algorithms' costs cross if a round takes 2 us and a link moves 10 GB/s, so that a round
// costs as much as 20 KB, and then corrected by `make sweep-simgrid`. A collective's rules stand together.
constexpr std::array rules{
    in_levels(COHORT_BARRIER),
    in_memory(COHORT_BARRIER),
    rule(COHORT_BARRIER, any_ranks, any_bytes, "dissemination", logarithmic),

    in_levels(COHORT_BROADCAST),
    in_memory(COHORT_BROADCAST),
    rule(COHORT_BROADCAST, ranks_to(2), any_bytes, "knomial", few_ranks),
    rule(COHORT_BROADCAST, any_ranks, up_to(8 * KiB), "knomial", few_rounds),
    rule(COHORT_BROADCAST, ranks_to(4), up_to(256 * KiB), "binomial", one_child),
    rule(COHORT_BROADCAST, any_ranks, up_to(32 * KiB), "binomial", one_child),
    rule(COHORT_BROADCAST, ranks_to(4), any_bytes, "chain", pipelined),
    rule(COHORT_BROADCAST, ranks_to(16), from(4 * MiB), "chain", pipelined),
    rule(COHORT_BROADCAST, ranks_to(128), from(32 * MiB), "chain", pipelined),
    rule(COHORT_BROADCAST, any_ranks, any_bytes, "scatter_allgather", balanced),

    in_levels(COHORT_REDUCE),
    in_memory(COHORT_REDUCE),
    rule(COHORT_REDUCE, ranks_to(2), any_bytes, "knomial", few_ranks),
    rule(COHORT_REDUCE, ranks_to(3), any_bytes, "binomial", few_ranks),
    rule(COHORT_REDUCE, any_ranks, up_to(32 * KiB), "binomial", few_rounds),
    rule(COHORT_REDUCE, any_ranks, any_bytes, "rabenseifner", balanced),

    in_levels(COHORT_ALLREDUCE),
    in_memory(COHORT_ALLREDUCE),
    rule(COHORT_ALLREDUCE, ranks_to(2), up_to(256 * KiB), "recursive_doubling", few_rounds),
    rule(COHORT_ALLREDUCE, any_ranks, up_to(16 * KiB), "recursive_doubling", few_rounds),
    rule(COHORT_ALLREDUCE, ranks_to(3), any_bytes, "ring", few_bytes),
    rule(COHORT_ALLREDUCE, ranks_to(8), from(256 * KiB), "ring", few_bytes),
    rule(COHORT_ALLREDUCE, ranks_to(32), from(2 * MiB), "ring", few_bytes),
    rule(COHORT_ALLREDUCE, ranks_to(256), from(16 * MiB), "ring", few_bytes),
    rule(COHORT_ALLREDUCE, any_ranks, any_bytes, "rabenseifner", balanced),

    in_levels(COHORT_SCAN),
    in_memory(COHORT_SCAN),
    rule(COHORT_SCAN, any_ranks, any_bytes, "recursive_doubling", logarithmic),

    in_levels(COHORT_EXSCAN),
    in_memory(COHORT_EXSCAN),
    rule(COHORT_EXSCAN, any_ranks, any_bytes, "recursive_doubling", logarithmic),

    by_node(COHORT_GATHER, any_ranks, up_to(4 * KiB)),
    in_memory(COHORT_GATHER),
    rule(COHORT_GATHER, ranks_to(8), any_bytes, "direct", few_ranks),
    rule(COHORT_GATHER, ranks_to(256), up_to(16 * KiB), "knomial", few_rounds),
    rule(COHORT_GATHER, any_ranks, up_to(4 * KiB), "knomial", few_rounds),
    rule(COHORT_GATHER, any_ranks, any_bytes, "direct", few_bytes),

    by_node(COHORT_SCATTER, any_ranks, up_to(4 * KiB)),
    in_memory(COHORT_SCATTER),
    rule(COHORT_SCATTER, ranks_to(8), any_bytes, "direct", few_ranks),
    rule(COHORT_SCATTER, any_ranks, up_to(4 * KiB), "knomial", few_rounds),
    rule(COHORT_SCATTER, any_ranks, any_bytes, "direct", few_bytes),

    in_levels(COHORT_ALLGATHER),
    in_memory(COHORT_ALLGATHER),
    rule(COHORT_ALLGATHER, ranks_to(3), any_bytes, "ring", few_ranks),
    rule(COHORT_ALLGATHER, any_ranks, up_to(256), "bruck", few_rounds),
    rule(COHORT_ALLGATHER, any_ranks, up_to(128 * KiB), "dissemination", balanced),
    rule(COHORT_ALLGATHER, any_ranks, any_bytes, "ring", few_bytes),

    by_node(COHORT_ALLTOALL, ranks_to(8), up_to(8 * KiB)),
    by_node(COHORT_ALLTOALL, any_ranks, up_to(2 * KiB)),
    in_memory(COHORT_ALLTOALL),
    rule(COHORT_ALLTOALL, ranks_to(16), any_bytes, "pairwise", few_ranks),
    rule(COHORT_ALLTOALL, any_ranks, up_to(512), "bruck", few_rounds),
    rule(COHORT_ALLTOALL, any_ranks, any_bytes, "pairwise", few_bytes),

    in_levels(COHORT_REDUCE_SCATTER),
    in_memory(COHORT_REDUCE_SCATTER),
    rule(COHORT_REDUCE_SCATTER, ranks_to(3), any_bytes, "ring", few_ranks),
    rule(COHORT_REDUCE_SCATTER, any_ranks, up_to(8 * KiB), "recursive_halving", few_rounds),
    rule(COHORT_REDUCE_SCATTER, {33, 64}, up_to(32 * KiB), "recursive_halving", balanced),
    rule(COHORT_REDUCE_SCATTER, any_ranks, any_bytes, "ring", few_bytes),
    rule(COHORT_REDUCE_SCATTER, any_ranks, up_to(8 * KiB), "butterfly", ordered_rounds),
    rule(COHORT_REDUCE_SCATTER, any_ranks, any_bytes, "chain", ordered_bytes),

    by_node(COHORT_GATHERV, ranks_from(9)),
    in_memory(COHORT_GATHERV),
    rule(COHORT_GATHERV, any_ranks, any_bytes, "direct", no_common_size),

    by_node(COHORT_SCATTERV, ranks_from(9)),
    in_memory(COHORT_SCATTERV),
    rule(COHORT_SCATTERV, any_ranks, any_bytes, "direct", no_common_size),

    in_levels(COHORT_ALLGATHERV),
    in_memory(COHORT_ALLGATHERV),
    rule(COHORT_ALLGATHERV, ranks_to(3), any_bytes, "ring", few_ranks),
    rule(COHORT_ALLGATHERV, any_ranks, up_to(8 * KiB), "bruck", few_rounds),
    rule(COHORT_ALLGATHERV, any_ranks, any_bytes, "ring", few_bytes),

    by_node(COHORT_ALLTOALLV, ranks_from(9)),
    in_memory(COHORT_ALLTOALLV),
    rule(COHORT_ALLTOALLV, any_ranks, any_bytes, "pairwise", no_common_size),

    in_levels(COHORT_REDUCE_SCATTERV),
    in_memory(COHORT_REDUCE_SCATTERV),
    rule(COHORT_REDUCE_SCATTERV, ranks_to(3), any_bytes, "ring", few_ranks),
    rule(COHORT_REDUCE_SCATTERV, any_ranks, up_to(8 * KiB), "recursive_halving", few_rounds),
    rule(COHORT_REDUCE_SCATTERV, any_ranks, any_bytes, "ring", few_bytes),
    rule(COHORT_REDUCE_SCATTERV, any_ranks, up_to(8 * KiB), "butterfly", ordered_rounds),
    rule(COHORT_REDUCE_SCATTERV, any_ranks, any_bytes, "chain", ordered_bytes),
};

static_assert(std::ranges::is_sorted(rules, {}, &Rule::collective));

// Whether the rules offer a collective its hierarchy, and end in a schedule that takes any call.
constexpr bool is_covered(const CollectiveTraits &traits) {
  bool has_levels = false;
  bool has_fallback = false;
  for (const Rule &each : rules) {
    if (each.collective != traits.collective) continue;
    has_levels = has_levels || std::string_view(each.algorithm->name) == hierarchical.name;
    has_fallback = has_fallback || (each.algorithm->collective == traits.collective &&
                                    !each.algorithm->needs_commuting && each.ranks.least == 1 &&
                                    each.ranks.most == INT_MAX && each.bytes.least == 0 && each.bytes.most == SIZE_MAX);
  }
  return has_fallback && has_levels;
}
static_assert(std::ranges::all_of(collective_traits, is_covered), "a collective lacks its rules");

// Where each collective's rules begin, so that a call looks at no others.
constexpr auto first_rule = [] {
  std::array<uint8_t, last_collective + 2> first{};
  static_assert(rules.size() <= UINT8_MAX);
  first.back() = rules.size();
  for (size_t i = rules.size(); i-- > 0;) first[rules[i].collective] = static_cast<uint8_t>(i);
  return first;
}();

}  // namespace

std::vector<const Algorithm *> candidates(cohort_collective_t collective) {
  std::vector<const Algorithm *> found;
  for (const Algorithm &algorithm : catalogue) {
    if (algorithm.collective == collective) found.push_back(&algorithm);
  }
  found.push_back(&hierarchical);
  found.push_back(&shared_memory);
  if (traits_of(collective).has_native) found.push_back(&native);
  // Those that networks have in hardware.
  const bool reduces = collective == COHORT_REDUCE || collective == COHORT_ALLREDUCE;
  if (reduces || collective == COHORT_BARRIER || collective == COHORT_BROADCAST) found.push_back(&offload);
  if (reduces) found.push_back(&offload_floats);
  return found;
}

std::span<const Rule> default_rules(cohort_collective_t collective) {
  return {rules.data() + first_rule[collective], rules.data() + first_rule[collective + 1]};
}

const Rule *first_match(std::span<const Rule> table, const Situation &situation) {
  for (const Rule &rule : table) {
    if (rule.collective == situation.collective && rule.ranks.contains(situation.ranks) &&
        rule.nodes.contains(situation.nodes) &&
        (rule.bytes.contains(situation.block_bytes) || !traits_of(situation.collective).sizes_are_shared()) &&
        situation.allows(*rule.algorithm)) {
      return &rule;
    }
  }
  return nullptr;
}

}  // namespace cohort::algorithms
