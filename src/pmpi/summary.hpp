// Which way a call goes, and the job's count of that for COHORT_REPORT.
#pragma once

#include <cstdint>

#include "cohort.h"

namespace cohort::pmpi {

// Cohort takes a call, or it is passed on to the MPI for one of these reasons. summary.cpp has them in words.
enum class Way : uint8_t {
  undecided,
  taken,
  // Of the communicator.
  one_rank,
  intercommunicator,
  unknown_origin,
  gpu_memory,
  too_many_groups,
  no_resources,
  made_by_idup,
  beside_idup,
  // Of the call.
  own_operator,
  other_type,
  empty,
  mpi_is_faster,
  invalid,
  // Before MPI_Init or after MPI_Finalize has come to the drop-in. It is the last, and no summary can show it.
  not_running,
};

// "MPI_Bcast".
const char *mpi_name_of(cohort_collective_t collective);

namespace summary {

// Set in MPI_Init, alike on all ranks.
inline bool is_wanted = false;

void add(cohort_collective_t collective, Way way) noexcept;
// Collective over the world.
void print();

}  // namespace summary
}  // namespace cohort::pmpi
