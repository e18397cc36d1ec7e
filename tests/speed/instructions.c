/* instructions allreduce|message|halo: warm calls, for callgrind to count on rank 0. See instructions.sh. */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <valgrind/callgrind.h>

#include "cohort.h"

enum { WARM_UP_CALLS = 200, COUNTED_CALLS = 101, SIDE = 16 };

static cohort_group_t world;
static int rank;
static int size;

static void require(int condition) {
  if (condition) return;
  fprintf(stderr, "instructions: a call failed, or the job has too few ranks: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

static void allreduce(void) {
  const double mine = rank + 1;
  double sum = 0;
  require(cohort_allreduce(&mine, &sum, 1, COHORT_FLOAT64, COHORT_SUM, world, NULL) == COHORT_SUCCESS);
  require(2 * sum == size * (size + 1));
}

/* One is sent and one received. */
static void message(void) {
  const int peer = rank ^ 1;
  const double mine = rank + 1;
  double got = 0;
  require(cohort_send(&mine, 1, COHORT_FLOAT64, peer, 0, world, NULL) == COHORT_SUCCESS);
  require(cohort_recv(&got, 1, COHORT_FLOAT64, peer, 0, NULL, world, NULL) == COHORT_SUCCESS);
  require(got == peer + 1);
}

/* The faces of a square, on a torus. The rows come from other ranks and the columns from this one. */
static void halo(void) {
  static cohort_pattern_t pattern;
  static double field[SIDE + 2][SIDE + 2];
  if (pattern == NULL) {
    const cohort_box_t own = {.start = {(int64_t)rank * SIDE}, .shape = {SIDE, SIDE}};
    const size_t layers[] = {1, 1};
    const size_t periods[] = {(size_t)size * SIDE, SIDE};
    require(cohort_pattern_from_halo(2, &own, layers, layers, periods, COHORT_PATTERN_FACES, world, &pattern) ==
            COHORT_SUCCESS);
  }
  field[1][1] = rank + 1;
  field[SIDE + 1][1] = 0;
  require(cohort_exchange(field, field, 1, COHORT_FLOAT64, pattern, NULL) == COHORT_SUCCESS);
  require(field[SIDE + 1][1] == (rank + 1) % size + 1);
}

int main(int argc, char **argv) {
  require(argc == 2 && cohort_init(NULL) == COHORT_SUCCESS);
  world = cohort_world();
  size = cohort_size(world);
  require(size > 1);
  rank = cohort_rank(world);
  void (*const call)(void) = strcmp(argv[1], "halo") == 0      ? halo
                             : strcmp(argv[1], "message") == 0 ? message
                                                               : allreduce;
  const struct timespec head_start = {0, 5000000};

  for (int number = -WARM_UP_CALLS; number < COUNTED_CALLS; ++number) {
    /* Rank 0 arrives last, so it finds the others' data there and never spins. */
    if (rank == 0 && number >= 0) nanosleep(&head_start, NULL);
    CALLGRIND_ZERO_STATS;
    call();
    if (number >= 0) CALLGRIND_DUMP_STATS;
  }
  return cohort_finalize();
}
