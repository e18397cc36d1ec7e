#include "collectives/checker.hpp"

#include <algorithm>
#include <bit>

#include "support/hash.hpp"

namespace cohort::collectives {
namespace {

using SignatureWords = std::array<uint64_t, sizeof(cohort_signature_t) / sizeof(uint64_t)>;

// In a v form whose sizes only the two ends know: the elements that this rank has for another, and expects from it.
size_t sent_to(const Call &call, int rank, int other) {
  if (call.send_counts != nullptr) return call.send_counts[other];
  return call.collective == COHORT_GATHERV && other == call.root && rank != other ? call.count : 0;
}

size_t expected_from(const Call &call, int rank, int other) {
  if (call.recv_counts != nullptr) return call.recv_counts[other];
  return call.collective == COHORT_SCATTERV && other == call.root && rank != other ? call.count : 0;
}

// Each block adds a term at its sender and takes the same off at its receiver, so all ranks' balances sum to zero.
uint64_t balance(const Call &call, int rank, int size) {
  if (call.traits().sizes_are_shared()) return 0;
  const auto term = [](int from, int to, size_t count) {
    return count == 0 ? 0 : digest_of(std::array{static_cast<size_t>(from), static_cast<size_t>(to), count});
  };
  uint64_t sum = 0;
  for (int other = 0; other < size; ++other) {
    if (other == rank) continue;
    sum += term(rank, other, sent_to(call, rank, other)) - term(other, rank, expected_from(call, rank, other));
  }
  return sum;
}

}  // namespace

progress::Task Checker::run(const Call &call) {
  const uint64_t digest = digest_of(std::bit_cast<SignatureWords>(call.signature));
  std::array sums{digest, balance(call, oob_.rank(), oob_.size())};
  co_await next_operation().sum(sums);
  if (sums[0] != digest * static_cast<uint64_t>(oob_.size())) co_await explain_signatures(call);
  if (sums[1] != 0) co_await explain_counts(call);
  co_await next_.run(call);
}

progress::Task Checker::explain_signatures(const Call &call) {
  std::vector<cohort_signature_t> signatures(static_cast<size_t>(oob_.size()), call.signature);
  co_await next_operation().allgather(signatures.data(), sizeof call.signature);
  fail(COHORT_ERR_MISMATCH, progress::describe_mismatch(group_label_, signatures));
}

progress::Task Checker::explain_counts(const Call &call) {
  const int rank = oob_.rank();
  const auto size = static_cast<size_t>(oob_.size());
  std::vector<uint64_t> counts(size);
  for (size_t other = 0; other < size; ++other) counts[other] = sent_to(call, rank, static_cast<int>(other));
  co_await next_operation().alltoall(counts.data(), sizeof(uint64_t));

  struct Finding {
    uint64_t from, sent, expected;
  };
  Finding own{};
  for (size_t other = size; other-- > 0;) {
    const size_t expected = expected_from(call, rank, static_cast<int>(other));
    if (static_cast<int>(other) != rank && counts[other] != expected) own = {other, counts[other], expected};
  }
  std::vector<Finding> findings(size, own);
  co_await next_operation().allgather(findings.data(), sizeof own);
  const auto first = std::ranges::find_if(findings, [](const Finding &f) { return f.sent != f.expected; });
  fail(COHORT_ERR_MISMATCH, "call ", call.signature.sequence, " on group ", group_label_, ", ",
       progress::describe(call.signature), ": rank ", first->from, " sends ", first->sent, " elements to rank ",
       first - findings.begin(), ", which expects ", first->expected);
}

}  // namespace cohort::collectives
