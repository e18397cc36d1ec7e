// The rows that the options ask for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/bench/elements.hpp"
#include "tools/bench/job.hpp"
#include "tools/bench/operation.hpp"
#include "tools/bench/options.hpp"
#include "tools/bench/problems/problem.hpp"

namespace cohort::bench {

struct Case {
  const Operation *operation;
  const Type *type;
  const Operator *op;
  size_t count;  // one block; in a v form, the mean block
  bool in_place;
  bool request;
  std::string transport;
  std::string algorithm;
  bool drop_in = false;
  std::optional<Cell> cell;  // of a pattern, which has no blocks

  size_t block_bytes() const { return count * cohort_dtype_size(type->dtype); }
  // The larger of a rank's two buffers.
  size_t total_bytes(int ranks) const {
    if (operation->has(counts_requests)) return 0;
    return block_bytes() * (operation->has(sends_blocks | receives_blocks) ? ranks : 1);
  }
};

// Refuses, before anything is timed, what can't run in this job.
std::vector<Case> list_cases(const Options &options, const Job &job);

}  // namespace cohort::bench
