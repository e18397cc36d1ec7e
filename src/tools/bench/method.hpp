// How Cohort and the MPI are compared. cohort-bench(1) says what the figures mean.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/bench/floors.hpp"
#include "tools/bench/problems/problem.hpp"
#include "tools/bench/workload.hpp"

namespace cohort::bench {

// One of the ways in which a pattern's work is done without Cohort.
struct Peer {
  std::string_view name;
  Means means;
  double time;
  double ratio;
  uint64_t wrong;
};

// Equal on all ranks. Times are seconds a call.
struct Measurement {
  double time = 0;
  uint64_t wrong = 0;
  std::optional<double> mpi_time;
  uint64_t mpi_wrong = 0;
  std::optional<double> ratio;  // above 1 where Cohort is faster
  std::optional<double> nccl_time;
  uint64_t nccl_wrong = 0;
  std::optional<double> nccl_ratio;
  std::optional<double> exchange_time;
  std::optional<double> bare_time;
  std::optional<double> over_bare;  // Cohort's time over that
  size_t pairs = 0;
  size_t calls = 0;
  std::vector<Peer> peers;  // the fastest first, which gives mpi_time and ratio
};

// Takes pairs of runs for about `seconds`. Collective.
Measurement measure(Workload &workload, LineExchange &exchange, double seconds);

// Gives each way as long as a side has above, and times each call by itself. Collective.
Measurement measure(Problem &problem, LineExchange &exchange, double seconds, size_t most_calls);

}  // namespace cohort::bench
