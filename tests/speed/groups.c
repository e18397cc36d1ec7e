/* Times making a group, one allreduce and destroying it, in turns with the same on an MPI communicator. */
#include <cohort_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { turns = 15, repeats = 100 };

typedef union {
  MPI_Comm comm;
  cohort_group_t group;
} handle_t;

static void require(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "%s\n", cohort_last_error());
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void by_dup(handle_t *made) {
  double sum = 1;
  MPI_Comm_dup(MPI_COMM_WORLD, &made->comm);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, made->comm);
}

static void use_once(cohort_group_t group) {
  double sum = 1;
  require(cohort_allreduce(&sum, &sum, 1, COHORT_FLOAT64, COHORT_SUM, group, NULL));
}

static void by_split(handle_t *made) {
  require(cohort_group_split(cohort_world(), 0, 0, NULL, &made->group));
  use_once(made->group);
}

static void by_from_mpi(handle_t *made) {
  require(cohort_group_from_mpi(MPI_COMM_WORLD, NULL, &made->group));
  use_once(made->group);
}

static void free_comm(handle_t *made) { MPI_Comm_free(&made->comm); }
static void destroy_group(handle_t *made) { require(cohort_group_destroy(&made->group)); }

static const struct {
  const char *name;
  void (*make)(handle_t *);
  void (*end)(handle_t *);
} ways[] = {{"MPI_Comm_dup", by_dup, free_comm},
            {"cohort_group_split", by_split, destroy_group},
            {"cohort_group_from_mpi", by_from_mpi, destroy_group}};
enum { way_count = sizeof ways / sizeof *ways };

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* With many alive at once, few groups find anything that an earlier one has left. */
static void compare(int at_once) {
  double seconds[way_count][turns];
  handle_t handles[repeats];
  for (int turn = 0; turn < turns; ++turn) {
    for (int way = 0; way < way_count; ++way) {
      MPI_Barrier(MPI_COMM_WORLD);
      const double began = MPI_Wtime();
      for (int done = 0; done < repeats; done += at_once) {
        for (int i = 0; i < at_once; ++i) ways[way].make(&handles[i]);
        for (int i = 0; i < at_once; ++i) ways[way].end(&handles[i]);
      }
      seconds[way][turn] = (MPI_Wtime() - began) / repeats;
    }
  }
  for (int way = 0; way < way_count && cohort_rank(cohort_world()) == 0; ++way) {
    qsort(seconds[way], turns, sizeof(double), ascending);
    const double median = seconds[way][turns / 2];
    printf("%-22s %3d at once %7.1f us  %5.1f times the MPI\n", ways[way].name, at_once, median * 1e6,
           median / seconds[0][turns / 2]);
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  require(cohort_init(NULL));
  compare(1);
  compare(repeats);
  cohort_finalize();
  return MPI_Finalize();
}
