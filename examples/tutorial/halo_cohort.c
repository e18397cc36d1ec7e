/* Step 2 of tutorial.md: the halo as a pattern. */
#include "check.h"
#include "tutorial.h"

static cohort_group_t group;
static cohort_pattern_t halo;

void open_halo(const block_t *block, MPI_Comm grid) {
  const cohort_box_t own = {.start = {block->rows_before, block->columns_before},
                            .shape = {block->rows, block->columns}};
  const size_t width[2] = {1, 1};
  check(cohort_group_from_mpi(grid, NULL, &group));
  check(cohort_pattern_from_halo(2, &own, width, width, NULL, COHORT_PATTERN_FACES, group, &halo));
}

void exchange_halo(const block_t *block, double *field) {
  (void)block;
  check(cohort_exchange(field, field, 1, COHORT_FLOAT64, halo, NULL));
}

void close_halo(void) {
  check(cohort_pattern_destroy(&halo));
  check(cohort_group_destroy(&group));
}
