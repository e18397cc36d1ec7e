// Every algorithm. The table is in a header so that the default rules find their algorithms at compile time.
#pragma once

#include <array>
#include <string_view>

#include "collectives/algorithms/algorithms.hpp"

namespace cohort::algorithms {

using Build = void(const Shape &, schedule::Schedule &);

Build barrier_dissemination;
Build broadcast_knomial, broadcast_binomial, broadcast_scatter_allgather, broadcast_scatter_ring, broadcast_chain;
Build reduce_knomial, reduce_binomial, reduce_rabenseifner;
Build allreduce_recursive_doubling, allreduce_rabenseifner, allreduce_ring;
Build scan_recursive_doubling;
Build exscan_recursive_doubling;
Build gather_knomial, gather_direct;
Build scatter_knomial, scatter_direct;
Build allgather_bruck, allgather_dissemination, allgather_ring;
Build alltoall_bruck, alltoall_pairwise;
Build reduce_scatter_recursive_halving, reduce_scatter_butterfly, reduce_scatter_ring, reduce_scatter_chain;

// Name, collective, whether the operator must commute, and the function.
inline constexpr auto catalogue = std::to_array<Algorithm>({
    {"dissemination", COHORT_BARRIER, false, barrier_dissemination},
    {"knomial", COHORT_BROADCAST, false, broadcast_knomial},
    {"binomial", COHORT_BROADCAST, false, broadcast_binomial},
    {"scatter_allgather", COHORT_BROADCAST, false, broadcast_scatter_allgather},
    {"scatter_ring", COHORT_BROADCAST, false, broadcast_scatter_ring},
    {"chain", COHORT_BROADCAST, false, broadcast_chain},
    {"knomial", COHORT_REDUCE, false, reduce_knomial},
    {"binomial", COHORT_REDUCE, false, reduce_binomial},
    {"rabenseifner", COHORT_REDUCE, false, reduce_rabenseifner},
    {"recursive_doubling", COHORT_ALLREDUCE, false, allreduce_recursive_doubling},
    {"rabenseifner", COHORT_ALLREDUCE, false, allreduce_rabenseifner},
    {"ring", COHORT_ALLREDUCE, true, allreduce_ring},
    {"recursive_doubling", COHORT_SCAN, false, scan_recursive_doubling},
    {"recursive_doubling", COHORT_EXSCAN, false, exscan_recursive_doubling},
    {"knomial", COHORT_GATHER, false, gather_knomial},
    {"direct", COHORT_GATHER, false, gather_direct},
    {"knomial", COHORT_SCATTER, false, scatter_knomial},
    {"direct", COHORT_SCATTER, false, scatter_direct},
    {"bruck", COHORT_ALLGATHER, false, allgather_bruck},
    {"dissemination", COHORT_ALLGATHER, false, allgather_dissemination},
    {"ring", COHORT_ALLGATHER, false, allgather_ring},
    {"bruck", COHORT_ALLTOALL, false, alltoall_bruck},
    {"pairwise", COHORT_ALLTOALL, false, alltoall_pairwise},
    {"recursive_halving", COHORT_REDUCE_SCATTER, true, reduce_scatter_recursive_halving},
    {"butterfly", COHORT_REDUCE_SCATTER, false, reduce_scatter_butterfly},
    {"ring", COHORT_REDUCE_SCATTER, true, reduce_scatter_ring},
    {"chain", COHORT_REDUCE_SCATTER, false, reduce_scatter_chain},
    {"direct", COHORT_GATHERV, false, gather_direct},
    {"direct", COHORT_SCATTERV, false, scatter_direct},
    {"bruck", COHORT_ALLGATHERV, false, allgather_bruck},
    {"ring", COHORT_ALLGATHERV, false, allgather_ring},
    {"pairwise", COHORT_ALLTOALLV, false, alltoall_pairwise},
    {"recursive_halving", COHORT_REDUCE_SCATTERV, true, reduce_scatter_recursive_halving},
    {"butterfly", COHORT_REDUCE_SCATTERV, false, reduce_scatter_butterfly},
    {"ring", COHORT_REDUCE_SCATTERV, true, reduce_scatter_ring},
    {"chain", COHORT_REDUCE_SCATTERV, false, reduce_scatter_chain},
});

constexpr const Algorithm *look_up(cohort_collective_t collective, std::string_view name) {
  for (const Algorithm &algorithm : catalogue) {
    if (algorithm.collective == collective && name == algorithm.name) return &algorithm;
  }
  return nullptr;
}

}  // namespace cohort::algorithms
