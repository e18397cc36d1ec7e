#include "pmpi/summary.hpp"

#include <mpi.h>

#include <array>
#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <numeric>

#include "pmpi/failure.hpp"
#include "support/collective_traits.hpp"

namespace cohort::pmpi {
namespace {

constexpr size_t ways = static_cast<size_t>(Way::not_running) + 1;
constexpr size_t cells = static_cast<size_t>(last_collective) * ways;
std::array<std::atomic<uint64_t>, cells> calls;

const char *words_for(Way way) {
  switch (way) {
    case Way::one_rank:
      return "the communicator has one rank";
    case Way::intercommunicator:
      return "it is an intercommunicator";
    case Way::unknown_origin:
      return "the drop-in didn't see the communicator made from MPI_COMM_WORLD";
    case Way::gpu_memory:
      return "buffers may lie on a GPU";
    case Way::too_many_groups:
      return "a rank was at the limit of groups";
    case Way::no_resources:
      return "the communicator's group could not be made";
    case Way::made_by_idup:
      return "MPI_Comm_idup made the communicator under MPI_THREAD_MULTIPLE";
    case Way::beside_idup:
      return "the communicator was made while an MPI_Comm_idup may have been pending";
    case Way::own_operator:
      return "the operator is the program's own";
    case Way::other_type:
      return "Cohort doesn't reduce this datatype with this operator";
    case Way::empty:
      return "there is no data";
    case Way::mpi_is_faster:
      return "the MPI is expected to be faster";
    case Way::invalid:
      return "an argument is invalid";
    case Way::undecided:
    case Way::taken:
    case Way::not_running:
      break;
  }
  return "";
}

}  // namespace

const char *mpi_name_of(cohort_collective_t collective) {
  switch (collective) {
    case COHORT_BARRIER:
      return "MPI_Barrier";
    case COHORT_BROADCAST:
      return "MPI_Bcast";
    case COHORT_REDUCE:
      return "MPI_Reduce";
    case COHORT_ALLREDUCE:
      return "MPI_Allreduce";
    case COHORT_SCAN:
      return "MPI_Scan";
    case COHORT_EXSCAN:
      return "MPI_Exscan";
    case COHORT_GATHER:
      return "MPI_Gather";
    case COHORT_SCATTER:
      return "MPI_Scatter";
    case COHORT_ALLGATHER:
      return "MPI_Allgather";
    case COHORT_ALLTOALL:
      return "MPI_Alltoall";
    case COHORT_REDUCE_SCATTER:
      return "MPI_Reduce_scatter_block";
    case COHORT_GATHERV:
      return "MPI_Gatherv";
    case COHORT_SCATTERV:
      return "MPI_Scatterv";
    case COHORT_ALLGATHERV:
      return "MPI_Allgatherv";
    case COHORT_ALLTOALLV:
      return "MPI_Alltoallv";
    case COHORT_REDUCE_SCATTERV:
      return "MPI_Reduce_scatter";
  }
  return "";
}

void summary::add(cohort_collective_t collective, Way way) noexcept {
  calls[static_cast<size_t>(collective - 1) * ways + static_cast<size_t>(way)].fetch_add(1, std::memory_order_relaxed);
}

void summary::print() {
  std::array<uint64_t, cells> own{};
  std::array<uint64_t, cells> sums{};
  for (size_t cell = 0; cell < cells; ++cell) own[cell] = calls[cell];
  check_mpi(PMPI_Reduce(own.data(), sums.data(), cells, MPI_UINT64_T, MPI_SUM, 0, MPI_COMM_WORLD));
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &size);
  if (rank != 0) return;

  const uint64_t all = std::accumulate(sums.begin(), sums.end(), uint64_t{0});
  uint64_t taken = 0;
  for (auto cell = static_cast<size_t>(Way::taken); cell < cells; cell += ways) taken += sums[cell];
  // In integers, since the program's locale may have another decimal point.
  const uint64_t permille = all != 0 ? taken * 1000 / all : 0;
  std::fprintf(stderr,
               "cohort: the drop-in took %" PRIu64 " of %" PRIu64 " blocking collectives (%" PRIu64 ".%" PRIu64
               "%%), counted over %d %s\n",
               taken, all, permille / 10, permille % 10, size, size == 1 ? "rank" : "ranks");
  for (size_t cell = 0; cell < cells; ++cell) {
    if (sums[cell] == 0) continue;
    const auto way = static_cast<Way>(cell % ways);
    std::fprintf(stderr, "cohort:   %-24s %12" PRIu64 "  %s%s\n",
                 mpi_name_of(static_cast<cohort_collective_t>(1 + cell / ways)), sums[cell],
                 way == Way::taken ? "taken" : "passed on: ", words_for(way));
  }
}

}  // namespace cohort::pmpi
