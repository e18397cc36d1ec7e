#ifndef CHECK_H
#define CHECK_H

#include <cohort_mpi.h>
#include <stdio.h>

static inline void check(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "%s\n", cohort_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#endif
