// Exact sums over a group: local sums, one allreduce of their digits as int64, and the same rounding on every rank.
#pragma once

#include "batch/derived_calls.hpp"
#include "exact/packed_call.hpp"
#include "group/group.hpp"

namespace cohort::exact {

// The call as a part of a batch.
std::unique_ptr<batch::DerivedCall> record_exact(group::Group &group, const ExactCall &call);

void run_exact(group::Group &group, const ExactCall &call);
progress::Request *start_exact(group::Group &group, const ExactCall &call);

}  // namespace cohort::exact
