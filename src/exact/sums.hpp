// Exact sums over a group: local sums, one allreduce of their digits as int64, and the same rounding on every rank.
#pragma once

#include <span>

#include "group/group.hpp"
#include "reduce/exact.hpp"

namespace cohort::exact {

// A checked call: of one sum of terms, or of several accumulators.
struct ExactCall {
  uint64_t sequence = 0;
  int kind = 0;  // reduce::exact_sum_kind, exact_dot_kind or accumulator_kind
  reduce::Terms terms;
  std::span<const cohort_accumulator_t> accumulators;  // read before the call returns
  void *results = nullptr;
  cohort_dtype_t dtype = 0;  // of the results
};

// The steps, on words_in() words. A call has either accumulators or terms, and packing the other kind does nothing.
size_t words_in(const ExactCall &exact);
void pack_accumulators(const ExactCall &exact, int64_t *words);
void pack_terms(const ExactCall &exact, int64_t *words);
collectives::Call allreduce_of(int64_t *words, const ExactCall &exact);
void round_sums(const ExactCall &exact, int64_t *words);

// The first two steps and the last, for arrays in any memory.
progress::Task pack_from_any_memory(const group::Group &group, const ExactCall &exact, int64_t *words);
progress::Task round_to_any_memory(const group::Group &group, const ExactCall &exact, int64_t *words);

void run_exact(group::Group &group, const ExactCall &call);
progress::Request *start_exact(group::Group &group, const ExactCall &call);

}  // namespace cohort::exact
