#include "collectives/selection.hpp"

#include <algorithm>

#include "collectives/tuning.hpp"

namespace cohort::collectives {
namespace {

// MPIs saturate small integers, misorder large unsigned ones, lose NaNs, and promise no order of a float sum.
bool mpi_reduces_rightly(const Call &call) {
  const bool is_signed = call.dtype == COHORT_INT32 || call.dtype == COHORT_INT64;
  if (call.op == COHORT_MIN || call.op == COHORT_MAX) return is_signed;
  return (is_signed || call.dtype == COHORT_UINT32 || call.dtype == COHORT_UINT64) &&
         (call.op == COHORT_SUM || call.op == COHORT_PROD || (call.op >= COHORT_BAND && call.op <= COHORT_BXOR));
}

bool sums_floats(const Call &call) {
  return call.op == COHORT_SUM && (call.dtype == COHORT_FLOAT32 || call.dtype == COHORT_FLOAT64);
}

bool fits_mpi(const Call &call, int ranks) {
  if (call.collective == COHORT_BARRIER) return true;
  const CollectiveTraits &traits = call.traits();
  const size_t most_bytes = traits.send.per_rank || traits.recv.per_rank ? INT_MAX / ranks : INT_MAX;
  // An empty call has NULL buffers, which an MPI may take for the same buffer twice.
  return call.count != 0 && call.count * call.element_size <= most_bytes;
}

algorithms::Situation situation_of(const Call &call, const TeamFacts &facts) {
  const Links &links = facts.links;
  const bool commutes = !call.traits().reduces || call.reduction.commutes();
  const bool keeps_order = !commutes || call.traits().prefix != CollectiveTraits::no_prefix;
  const bool can_share = links.whole != nullptr && links.whole->offers(call);
  const bool can_split =
      facts.has_hierarchy && (!keeps_order || facts.hierarchy_is_in_order) && (links.bytes != nullptr || can_share);
  const bool has_native = links.native != nullptr && links.native->offers(call.collective);
  const bool fits = has_native && fits_mpi(call, facts.ranks);
  const bool is_right = !call.traits().reduces || mpi_reduces_rightly(call);
  // With a rank on each node, the team itself is the rail across them.
  const bool reaches_network = facts.has_hierarchy ? can_split && facts.hierarchy_offloads : facts.ranks == facts.nodes;
  return {.collective = call.collective,
          .ranks = facts.ranks,
          .nodes = facts.nodes,
          .block_bytes = shared_block_bytes(call, facts.ranks),
          .commutes = commutes,
          .can_schedule = links.bytes != nullptr || facts.ranks == 1,
          .can_share = can_share,
          .can_split = can_split,
          .can_delegate = fits && is_right,
          .can_offload = fits && reaches_network && is_right,
          .can_offload_floats = fits && reaches_network && (is_right || sums_floats(call))};
}

Route route_by(const algorithms::Algorithm &algorithm, const TeamFacts &facts, const char *reason) {
  const Links &links = facts.links;
  if (facts.ranks == 1) return {nullptr, &algorithm, reason};
  if (&algorithm == &algorithms::shared_memory) return {links.whole, nullptr, reason};
  if (&algorithm == &algorithms::native) return {links.native, nullptr, reason, nullptr, true};
  if (algorithms::offloads(&algorithm)) return {links.native, &algorithm, reason, nullptr, !facts.has_hierarchy};
  const bool stays_in_memory = &algorithm == &algorithms::hierarchical && links.whole != nullptr;
  return {stays_in_memory ? links.whole : links.bytes, &algorithm, reason};
}

}  // namespace

Preferences::Preferences(std::string_view forced, std::vector<algorithms::Rule> rules) : rules_(std::move(rules)) {
  for (const std::string &item : split(forced, ',')) {
    const std::vector<std::string> words = split(item, ':');
    if (words.size() != 2) {
      fail(COHORT_ERR_ARGUMENT, "COHORT_ALGORITHM has ", in_quotes(item),
           "; write COLLECTIVE:ALGORITHM, such as allreduce:ring");
    }
    const cohort_collective_t collective = parse_collective(words[0], "COHORT_ALGORITHM");
    forced_[collective] = &parse_algorithm(collective, words[1], "COHORT_ALGORITHM");
  }
}

bool Preferences::may_offload() const {
  const auto names_the_mpi = [](const algorithms::Rule &rule) {
    return algorithms::offloads(rule.algorithm) || rule.algorithm == &algorithms::native;
  };
  return std::ranges::any_of(forced_, algorithms::offloads) || std::ranges::any_of(rules_, names_the_mpi);
}

Route select(const Call &call, const TeamFacts &facts, const Preferences &preferences) {
  const algorithms::Situation situation = situation_of(call, facts);
  const algorithms::Algorithm *forced = facts.is_whole_group ? preferences.forced(call.collective) : facts.imposed;
  if (forced != nullptr && situation.allows(*forced)) return route_by(*forced, facts, "COHORT_ALGORITHM names it");

  const algorithms::Rule *rule = algorithms::first_match(preferences.rules(), situation);
  const bool is_tuned = rule != nullptr;
  if (!is_tuned) rule = algorithms::first_match(algorithms::default_rules(call.collective), situation);
  if (rule == nullptr) {
    fail(COHORT_ERR_UNSUPPORTED, "none of the group's transports can run ", progress::describe(call.signature),
         "; add mpi to COHORT_TRANSPORTS");
  }
  Route route = route_by(*rule->algorithm, facts, facts.ranks == 1 ? "the group has one rank" : rule->reason);
  // Unless measurements say otherwise, a flat schedule over the MPI's messages can only add to what the MPI does.
  const bool is_flat =
      route.link != nullptr && route.link == facts.links.native && rule->algorithm != &algorithms::hierarchical;
  route.mpi_is_faster = route.mpi_is_faster || (is_tuned ? rule->mpi_is_faster : is_flat);
  return route;
}

size_t fast_path_limit(cohort_collective_t collective, const TeamFacts &facts, const Preferences &preferences) {
  if (facts.links.whole == nullptr || facts.has_hierarchy) return 0;
  if (const algorithms::Algorithm *forced = preferences.forced(collective)) {
    return forced == &algorithms::shared_memory ? SIZE_MAX : 0;
  }
  // The default rules give all sizes to the shared-memory link, but the user's rules come first. `settled` is the size
  // below which those are known to choose that link too.
  size_t settled = 0;
  size_t limit = SIZE_MAX;
  for (const algorithms::Rule &rule : preferences.rules()) {
    if (rule.collective != collective || !rule.ranks.contains(facts.ranks) || !rule.nodes.contains(facts.nodes))
      continue;
    if (rule.algorithm != &algorithms::shared_memory) {
      // In a v form, this rank's block is not the size by which rules go.
      if (traits_of(collective).varies) return 0;
      if (rule.bytes.most >= settled) limit = std::min(limit, std::max(rule.bytes.least, settled));
    } else if (rule.bytes.least <= settled) {
      settled = std::max(settled, std::min(rule.bytes.most, SIZE_MAX - 1) + 1);
    }
  }
  return limit;
}

}  // namespace cohort::collectives
