// Every algorithm. The table is in a header so that the default rules find their algorithms at compile time.
#pragma once

#include <array>
#include <string_view>

#include "collectives/algorithms/algorithms.hpp"

namespace cohort::algorithms {

// Name, collective, whether the operator must commute, and the function.
// clang-format off
#define COHORT_ALGORITHMS(ROW) \
  ROW("dissemination", COHORT_BARRIER, false, barrier_dissemination) \
  ROW("knomial", COHORT_BROADCAST, false, broadcast_knomial) \
  ROW("binomial", COHORT_BROADCAST, false, broadcast_binomial) \
  ROW("scatter_allgather", COHORT_BROADCAST, false, broadcast_scatter_allgather) \
  ROW("scatter_ring", COHORT_BROADCAST, false, broadcast_scatter_ring) \
  ROW("chain", COHORT_BROADCAST, false, broadcast_chain) \
  ROW("knomial", COHORT_REDUCE, false, reduce_knomial) \
  ROW("binomial", COHORT_REDUCE, false, reduce_binomial) \
  ROW("rabenseifner", COHORT_REDUCE, false, reduce_rabenseifner) \
  ROW("recursive_doubling", COHORT_ALLREDUCE, false, allreduce_recursive_doubling) \
  ROW("rabenseifner", COHORT_ALLREDUCE, false, allreduce_rabenseifner) \
  ROW("ring", COHORT_ALLREDUCE, true, allreduce_ring) \
  ROW("recursive_doubling", COHORT_SCAN, false, scan_recursive_doubling) \
  ROW("recursive_doubling", COHORT_EXSCAN, false, exscan_recursive_doubling) \
  ROW("knomial", COHORT_GATHER, false, gather_knomial) \
  ROW("direct", COHORT_GATHER, false, gather_direct) \
  ROW("knomial", COHORT_SCATTER, false, scatter_knomial) \
  ROW("direct", COHORT_SCATTER, false, scatter_direct) \
  ROW("bruck", COHORT_ALLGATHER, false, allgather_bruck) \
  ROW("dissemination", COHORT_ALLGATHER, false, allgather_dissemination) \
  ROW("ring", COHORT_ALLGATHER, false, allgather_ring) \
  ROW("bruck", COHORT_ALLTOALL, false, alltoall_bruck) \
  ROW("pairwise", COHORT_ALLTOALL, false, alltoall_pairwise) \
  ROW("recursive_halving", COHORT_REDUCE_SCATTER, true, reduce_scatter_recursive_halving) \
  ROW("butterfly", COHORT_REDUCE_SCATTER, false, reduce_scatter_butterfly) \
  ROW("ring", COHORT_REDUCE_SCATTER, true, reduce_scatter_ring) \
  ROW("chain", COHORT_REDUCE_SCATTER, false, reduce_scatter_chain) \
  ROW("direct", COHORT_GATHERV, false, gather_direct) \
  ROW("direct", COHORT_SCATTERV, false, scatter_direct) \
  ROW("bruck", COHORT_ALLGATHERV, false, allgather_bruck) \
  ROW("ring", COHORT_ALLGATHERV, false, allgather_ring) \
  ROW("pairwise", COHORT_ALLTOALLV, false, alltoall_pairwise) \
  ROW("recursive_halving", COHORT_REDUCE_SCATTERV, true, reduce_scatter_recursive_halving) \
  ROW("butterfly", COHORT_REDUCE_SCATTERV, false, reduce_scatter_butterfly) \
  ROW("ring", COHORT_REDUCE_SCATTERV, true, reduce_scatter_ring) \
  ROW("chain", COHORT_REDUCE_SCATTERV, false, reduce_scatter_chain)
// clang-format on

// The rows are the functions' only declarations, so an algorithm that has no row doesn't compile.
#define COHORT_DECLARE(name, collective, needs_commuting, build) void build(const Shape &, schedule::Schedule &);
#define COHORT_LIST(name, collective, needs_commuting, build) Algorithm{name, collective, needs_commuting, build},
// NOLINTNEXTLINE(readability-redundant-declaration): a function may serve two collectives
COHORT_ALGORITHMS(COHORT_DECLARE)
inline constexpr std::array catalogue{COHORT_ALGORITHMS(COHORT_LIST)};
#undef COHORT_LIST
#undef COHORT_DECLARE
#undef COHORT_ALGORITHMS

#ifdef __clang__
#pragma clang diagnostic error "-Wmissing-prototypes"
#else
#pragma GCC diagnostic error "-Wmissing-declarations"
#endif

constexpr const Algorithm *look_up(cohort_collective_t collective, std::string_view name) {
  for (const Algorithm &algorithm : catalogue) {
    if (algorithm.collective == collective && name == algorithm.name) return &algorithm;
  }
  return nullptr;
}

}  // namespace cohort::algorithms
