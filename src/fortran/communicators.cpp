// The functions for the module that are the same for either size of integer.
#include "cohort_mpi.h"
#include "support/mpi_make.hpp"

namespace {

// Converting a handle while MPI isn't running, or with another MPI, crashes. The library says what is wrong.
bool converts_handles() {
  int started = 0;
  int ended = 0;
  PMPI_Initialized(&started);
  PMPI_Finalized(&ended);
  return started != 0 && ended == 0 && cohort::wrong_mpi() == nullptr;
}

}  // namespace

extern "C" {

COHORT_API const char *cohort_fortran_last_error() { return cohort_last_error(); }

COHORT_API int cohort_fortran_group_from_mpi(int comm, const cohort_options_t *options, cohort_group_t *group) {
  return cohort_group_from_mpi(converts_handles() ? MPI_Comm_f2c(comm) : MPI_COMM_WORLD, options, group);
}

COHORT_API int cohort_fortran_group_to_mpi(cohort_group_t group, int *comm) {
  MPI_Comm made = MPI_COMM_NULL;
  const cohort_result_t result = cohort_group_to_mpi(group, &made);
  *comm = converts_handles() ? MPI_Comm_c2f(made) : -1;
  return result;
}

}  // extern "C"
