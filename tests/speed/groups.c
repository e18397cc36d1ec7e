/* Times making a group, one allreduce and destroying it, in turns with the same on an MPI communicator. */
#include <cohort_mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { turns = 15, repeats = 20 };

static void with_mpi(void) {
  MPI_Comm comm = MPI_COMM_NULL;
  double sum = 1;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
  MPI_Comm_free(&comm);
}

static void use_once(cohort_result_t made, cohort_group_t *group) {
  double sum = 1;
  if (made != COHORT_SUCCESS ||
      cohort_allreduce(&sum, &sum, 1, COHORT_FLOAT64, COHORT_SUM, *group, NULL) != COHORT_SUCCESS ||
      cohort_group_destroy(group) != COHORT_SUCCESS) {
    fprintf(stderr, "%s\n", cohort_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
}

static void with_split(void) {
  cohort_group_t group = NULL;
  use_once(cohort_group_split(cohort_world(), 0, 0, NULL, &group), &group);
}

static void with_from_mpi(void) {
  cohort_group_t group = NULL;
  use_once(cohort_group_from_mpi(MPI_COMM_WORLD, NULL, &group), &group);
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(void);
  } ways[] = {{"MPI_Comm_dup", with_mpi}, {"cohort_group_split", with_split}, {"cohort_group_from_mpi", with_from_mpi}};
  enum { way_count = sizeof ways / sizeof *ways };
  double seconds[way_count][turns];
  MPI_Init(&argc, &argv);
  if (cohort_init(NULL) != COHORT_SUCCESS) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  for (int turn = 0; turn < turns; ++turn) {
    for (int way = 0; way < way_count; ++way) {
      MPI_Barrier(MPI_COMM_WORLD);
      const double began = MPI_Wtime();
      for (int i = 0; i < repeats; ++i) ways[way].run();
      seconds[way][turn] = (MPI_Wtime() - began) / repeats;
    }
  }
  for (int way = 0; way < way_count && cohort_rank(cohort_world()) == 0; ++way) {
    qsort(seconds[way], turns, sizeof(double), ascending);
    const double median = seconds[way][turns / 2];
    printf("%-22s %7.1f us  %5.1f times the MPI\n", ways[way].name, median * 1e6, median / seconds[0][turns / 2]);
  }
  cohort_finalize();
  return MPI_Finalize();
}
