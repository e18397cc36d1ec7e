// An exact sum as an allreduce: the words that a call's sums are packed into, and the results that they round to.
#pragma once

#include <span>

#include "collectives/call.hpp"
#include "reduce/exact_short.hpp"

namespace cohort::exact {

// A call whose arguments have been checked. It has either the terms of one sum, or several accumulators.
struct ExactCall {
  uint64_t sequence = 0;
  int kind = 0;  // reduce::exact_sum_kind, exact_dot_kind or accumulator_kind
  reduce::Terms terms;
  std::span<const cohort_accumulator_t> accumulators;  // read before the call returns
  void *results = nullptr;
  cohort_dtype_t dtype = 0;                             // of the results
  const cohort_signature_t *batch_signature = nullptr;  // replaces its own, if it is a part of a batch
};

size_t sums_in(const ExactCall &exact);
reduce::Window window_of(const ExactCall &exact);
size_t words_in(const ExactCall &exact);
cohort_signature_t signature_of(const ExactCall &exact);

// A call has either accumulators or terms, and packing the other kind does nothing.
void pack_accumulators(const ExactCall &exact, int64_t *words);
void pack_terms(const ExactCall &exact, int64_t *words);

// In place, on the host.
collectives::Call allreduce_of(int64_t *words, const ExactCall &exact);
collectives::Call allreduce_of(reduce::ShortSum *sums, const ExactCall &exact);

// Into results on the host.
void round_sums(const ExactCall &exact, int64_t *words);
void round_sums(const ExactCall &exact, const reduce::ShortSum *sums);

}  // namespace cohort::exact
