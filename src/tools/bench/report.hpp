// Prints rows as they are measured, as a table or as CSV.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/bench/cases.hpp"
#include "tools/bench/method.hpp"

namespace cohort::bench {

struct Result {
  const Case &row;
  int ranks;
  Measurement measured;
  std::optional<double> memcpy_time;
};

std::string version_line();
// "allreduce of 8 KiB float64 sum", or "ghosts sum n=100 mixed".
std::string label_of(const Case &row);

void print_heading(const Options &options, const Job &job);
void print_result(const Result &result, const Options &options);
void complain(const std::string &text);
// Rank 0 says who got elements wrong. True if nobody did.
bool report_wrong(const Result &result, const Job &job);
// The geometric mean and the worst cell, for a table with several ratios; for patterns, those of each family.
void print_summary(const std::vector<Result> &results, Format format);

}  // namespace cohort::bench
