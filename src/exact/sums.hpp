// Exact sums over a group: local sums, one allreduce of their digits as int64, and the same rounding on every rank.
#pragma once

#include <span>

#include "batch/derived_calls.hpp"
#include "group/group.hpp"
#include "reduce/exact.hpp"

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

// The call as a part of a batch.
std::unique_ptr<batch::DerivedCall> record_exact(group::Group &group, const ExactCall &call);

void run_exact(group::Group &group, const ExactCall &call);
progress::Request *start_exact(group::Group &group, const ExactCall &call);

}  // namespace cohort::exact
