// Times a list of cases, and prints their table.
#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "tools/bench/report.hpp"

namespace cohort::bench {

struct Comparison {
  std::vector<Result> results;  // which refer to the cases
  bool all_right = true;
};

// Collective. `add_peers` may give a pattern's problem further ways to do its work.
Comparison compare_cases(const std::vector<Case> &cases, const Options &options, const Job &job,
                         const std::function<void(Problem &, const Ranks &)> &add_peers = nullptr);

// Only this rank may know of the failure, so the others can't be asked to leave.
[[noreturn]] void abort_job(int rank, const std::exception &error);

}  // namespace cohort::bench
