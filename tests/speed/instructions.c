/* Warm 8-byte allreduces, for callgrind to count on rank 0. See instructions.sh. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <valgrind/callgrind.h>

#include "cohort.h"

enum { WARM_UP_CALLS = 200, COUNTED_CALLS = 101 };

static void require(int condition) {
  if (condition) return;
  fprintf(stderr, "instructions: a call failed, or the job has one rank: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  require(cohort_init(NULL) == COHORT_SUCCESS);
  cohort_group_t world = cohort_world();
  const int size = cohort_size(world);
  require(size > 1);
  const int rank = cohort_rank(world);
  const struct timespec head_start = {0, 5000000};

  for (int call = -WARM_UP_CALLS; call < COUNTED_CALLS; ++call) {
    const double mine = rank + 1;
    double sum = 0;
    /* Rank 0 arrives last, so it finds the others' data there and never spins. */
    if (rank == 0 && call >= 0) nanosleep(&head_start, NULL);
    CALLGRIND_ZERO_STATS;
    const cohort_result_t result = cohort_allreduce(&mine, &sum, 1, COHORT_FLOAT64, COHORT_SUM, world, NULL);
    if (call >= 0) CALLGRIND_DUMP_STATS;
    require(result == COHORT_SUCCESS && 2 * sum == size * (size + 1));
  }
  return cohort_finalize();
}
