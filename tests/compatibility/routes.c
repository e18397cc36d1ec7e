/* routes FILE ARGUMENT...: rank 0 writes a line to the file for each argument COLLECTIVE:BYTES, with the route's
 * transport, algorithm, mpi_is_faster and reason. An argument NAME=VALUE makes a new group under that setting. */
#define _XOPEN_SOURCE 700
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cohort_mpi.h"

/* In the order of cohort_collective_t, from 1. */
static const char *const names[] = {
    "barrier:",  "broadcast:",  "reduce:",    "allreduce:",      "scan:",           "exscan:",
    "gather:",   "scatter:",    "allgather:", "alltoall:",       "reduce_scatter:", "gatherv:",
    "scatterv:", "allgatherv:", "alltoallv:", "reduce_scatterv:"};

static void require(int condition, const char *argument) {
  if (condition) return;
  fprintf(stderr, "routes: %s: %s\n", argument, cohort_last_error());
  exit(EXIT_FAILURE);
}

static cohort_route_t route_of(const char *call, cohort_group_t group) {
  int index = 0;
  while (strncmp(call, names[index], strlen(names[index])) != 0) require(++index < COHORT_REDUCE_SCATTERV, call);
  const size_t count = strtoull(call + strlen(names[index]), NULL, 10) / sizeof(int64_t);
  cohort_route_t route = COHORT_ROUTE_INIT;
  require(cohort_query_route((cohort_collective_t)(index + 1), count, COHORT_INT64, COHORT_SUM, COHORT_MEMORY_HOST,
                             group, &route) == COHORT_SUCCESS,
          call);
  return route;
}

int main(int argc, char **argv) {
  require(argc > 1 && cohort_init(NULL) == COHORT_SUCCESS, "the start");
  cohort_group_t group = cohort_world();
  FILE *file = fopen(cohort_rank(group) == 0 ? argv[1] : "/dev/null", "w");
  if (file == NULL) {
    perror(argv[1]);
    return EXIT_FAILURE;
  }
  for (int i = 2; i < argc; ++i) {
    if (strchr(argv[i], '=') != NULL) {
      require(group == cohort_world() || cohort_group_destroy(&group) == COHORT_SUCCESS, argv[i]);
      require(putenv(argv[i]) == 0 && cohort_group_from_mpi(MPI_COMM_WORLD, NULL, &group) == COHORT_SUCCESS, argv[i]);
    } else {
      const cohort_route_t route = route_of(argv[i], group);
      fprintf(file, "%s %s %s %d %s\n", argv[i], route.transport, route.algorithm, route.mpi_is_faster != 0,
              route.reason);
    }
  }
  require(fclose(file) == 0, argv[1]);
  return cohort_finalize();
}
