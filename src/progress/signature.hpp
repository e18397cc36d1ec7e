// A signature is what all ranks must agree on in a collective call. These make the special ones, and put any in words.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cohort_transport.h"

namespace cohort::progress {

// In a signature, these stand where a collective would.
// An exchange has its pattern's number as its root, and its place among that one's exchanges as its counts' digest.
// Several in a batch have a digest, as a batch's collectives do.
enum : uint8_t { exchange_kind = 250, exchange_back_kind, exchanges_kind, pattern_kind, plan_kind, batch_kind };

// What a pattern is made from.
enum class PatternSource : uint8_t { boxes, halo, ids, ranks };

// Every exchange of a batch, or of a plan's start, carries this. `digest` covers the signatures of its collectives.
constexpr cohort_signature_t batch_signature(uint64_t sequence, size_t collectives, uint64_t digest) {
  return {sequence, digest, static_cast<uint32_t>(collectives), 0, 0, batch_kind, 0, 0};
}
constexpr cohort_signature_t barrier_signature(uint64_t sequence) {
  return {sequence, 0, 0, 0, 0, COHORT_BARRIER, 0, 0};
}
constexpr cohort_signature_t plan_signature(uint64_t sequence) { return {sequence, 0, 0, 0, 0, plan_kind, 0, 0}; }
constexpr cohort_signature_t pattern_signature(uint64_t sequence, PatternSource source) {
  return {sequence, 0, 0, 0, 0, pattern_kind, 0, static_cast<uint16_t>(source)};
}

// "allreduce(3 x int64, sum)".
std::string describe(const cohort_signature_t &signature);

// Who called what, from the signatures of the ranks that have arrived.
std::string describe_mismatch(std::string_view group_label, std::span<const cohort_signature_t *const> signatures,
                              std::span<const int> group_ranks);

// The same from the signatures of all of a group's ranks.
std::string describe_mismatch(std::string_view group_label, std::span<const cohort_signature_t> signatures);

}  // namespace cohort::progress
