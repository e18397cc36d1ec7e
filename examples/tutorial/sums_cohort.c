/* Step 3 of tutorial.md: dot products that are rounded only once. */
#include "check.h"
#include "tutorial.h"

static cohort_group_t all;

void open_sums(MPI_Comm comm) { check(cohort_group_from_mpi(comm, NULL, &all)); }

void dot_twice(const block_t *block, const double *a, const double *b, double dots[2]) {
  cohort_accumulator_t sums[2] = {COHORT_ACCUMULATOR_INIT, COHORT_ACCUMULATOR_INIT};
  for (int row = 1; row <= block->rows; ++row) {
    const size_t i = at(block, row, 1), n = block->columns;
    check(cohort_accumulator_add_dot(&a[i], &a[i], n, COHORT_FLOAT64, COHORT_MEMORY_HOST, &sums[0]));
    check(cohort_accumulator_add_dot(&a[i], &b[i], n, COHORT_FLOAT64, COHORT_MEMORY_HOST, &sums[1]));
  }
  check(cohort_accumulator_allreduce(sums, dots, 2, COHORT_FLOAT64, all, NULL));
}

void close_sums(void) { check(cohort_group_destroy(&all)); }
