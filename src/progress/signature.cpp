#include "progress/signature.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <vector>

#include "reduce/operators.hpp"
#include "reduce/types.hpp"
#include "support/collective_traits.hpp"
#include "support/text.hpp"

namespace cohort::progress {

// Empty unless the signature is that of an exact sum.
static std::string describe_exact(const cohort_signature_t &signature) {
  const std::string type = reduce::type_label(signature.dtype, signature.element_size);
  if (signature.op == reduce::exact_sum_kind) return concat("exact_sum(", type, ")");
  if (signature.op == reduce::exact_dot_kind) return concat("exact_dot(", type, ")");
  if (signature.op == reduce::accumulator_kind)
    return concat("accumulator_allreduce(", signature.count, " x ", type, ")");
  return "";
}

std::string describe(const cohort_signature_t &signature) {
  if (signature.collective == plan_kind) return "batch_end_plan";
  if (signature.collective == pattern_kind) {
    static constexpr std::array sources{"boxes", "halo", "ids", "ranks"};
    if (signature.op < sources.size()) return concat("pattern_from_", sources[signature.op]);
  }
  if (signature.collective == batch_kind) {
    return concat("batch(", signature.element_size, signature.element_size == 1 ? " collective" : " collectives",
                  ", arguments with checksum ", static_cast<uint32_t>(signature.count), ")");
  }
  if (signature.collective == exchanges_kind) {
    return concat("batch(", signature.element_size, " exchanges, arguments with checksum ",
                  static_cast<uint32_t>(signature.count), ")");
  }
  if (signature.collective == exchange_kind || signature.collective == exchange_back_kind) {
    const bool is_back = signature.collective == exchange_back_kind;
    return concat(is_back ? "exchange_back(" : "exchange(", signature.count, " x ",
                  reduce::type_label(signature.dtype, signature.element_size), is_back ? ", " : "",
                  is_back ? reduce::operator_label(signature.op) : "", ") as use ", signature.counts_digest + 1,
                  " of pattern ", signature.root);
  }
  if (!is_collective(signature.collective)) return "an unknown collective";
  const CollectiveTraits &traits = traits_of(signature.collective);
  // Where there are no counts to digest, the field holds just the context that the drop-in has given the group.
  const bool has_context = signature.counts_digest != 0 && !(traits.varies && traits.sizes_are_shared());
  const std::string context = has_context ? concat(" on communicator #", signature.counts_digest) : "";
  if (signature.collective == COHORT_BARRIER) return traits.name + context;
  if (std::string exact = describe_exact(signature); !exact.empty()) return exact;
  std::string text = concat(traits.name, "(");
  if (traits.sizes_are_shared()) text += concat(signature.count, " x ");
  text += reduce::type_label(signature.dtype, signature.element_size);
  if (traits.varies && traits.sizes_are_shared())
    text += concat(" in all, counts with checksum ", signature.counts_digest);
  if (traits.reduces) text += concat(", ", reduce::operator_label(signature.op));
  if (traits.is_rooted()) text += concat(", root ", signature.root);
  return concat(text, ")", context);
}

std::string describe_mismatch(std::string_view group_label, std::span<const cohort_signature_t *const> signatures,
                              std::span<const int> group_ranks) {
  constexpr size_t most_parties = 4;
  uint64_t sequence = UINT64_MAX;
  for (const cohort_signature_t *signature : signatures) {
    if (signature != nullptr) sequence = std::min(sequence, signature->sequence);
  }
  std::map<std::string, std::vector<int>> ranks_by_deed;
  for (size_t rank = 0; rank < signatures.size(); ++rank) {
    if (signatures[rank] == nullptr) continue;
    const cohort_signature_t &signature = *signatures[rank];
    const std::string deed = signature.sequence == sequence
                                 ? concat("called ", describe(signature))
                                 : concat("had that call refused and went on to ", describe(signature));
    ranks_by_deed[deed].push_back(group_ranks[rank]);
  }

  // The smallest party comes first, since it is most likely the one in error.
  std::vector<std::pair<std::string, std::vector<int>>> parties(ranks_by_deed.begin(), ranks_by_deed.end());
  for (auto &party : parties) std::ranges::sort(party.second);
  std::ranges::sort(parties, {}, [](const auto &party) { return std::pair(party.second.size(), -party.second[0]); });
  std::string text = concat("call ", sequence, " on group ", group_label, ": ");
  for (size_t i = 0; i < std::min(parties.size(), most_parties); ++i) {
    text += concat(i == 0 ? "" : i == 1 ? " but " : " and ", rank_list(parties[i].second), " ", parties[i].first);
  }
  return parties.size() > most_parties ? text + " and others differ too" : text;
}

std::string describe_mismatch(std::string_view group_label, std::span<const cohort_signature_t> signatures) {
  std::vector<const cohort_signature_t *> pointers(signatures.size());
  std::iota(pointers.begin(), pointers.end(), signatures.data());
  std::vector<int> ranks(signatures.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  return describe_mismatch(group_label, pointers, ranks);
}

}  // namespace cohort::progress
