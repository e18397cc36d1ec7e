/* Allreduces with work between them, for which the ranks are late in turn. Fails if Cohort probes for any sender, which
 * makes an MPI walk all of a communicator's ranks. */
#define _GNU_SOURCE
#include <cohort_mpi.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int tests, probes_for_any;

int PMPI_Test(MPI_Request *request, int *flag, MPI_Status *status) {
  static int (*next)(MPI_Request *, int *, MPI_Status *);
  if (next == NULL) *(void **)&next = dlsym(RTLD_NEXT, "PMPI_Test");
  ++tests;
  return next(request, flag, status);
}

int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status) {
  int (*next)(int, int, MPI_Comm, int *, MPI_Status *) = NULL;
  *(void **)&next = dlsym(RTLD_NEXT, "PMPI_Iprobe");
  probes_for_any += source == MPI_ANY_SOURCE;
  return next(source, tag, comm, flag, status);
}

static void require(int holds, const char *otherwise) {
  if (holds) return;
  fprintf(stderr, "late_sums: %s\n", otherwise);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  require(cohort_init(NULL) == COHORT_SUCCESS, "no world");
  cohort_group_t world = cohort_world();
  tests = probes_for_any = 0;
  for (int call = 0; call < 100; ++call) {
    /* The longer time outlasts the watchdog's interval. */
    const struct timespec work = {0, call % cohort_size(world) == cohort_rank(world) ? 3000000 : 100000};
    nanosleep(&work, NULL);
    int sum = 1;
    require(cohort_allreduce(&sum, &sum, 1, COHORT_INT32, COHORT_SUM, world, NULL) == COHORT_SUCCESS, "no sum");
    require(sum == cohort_size(world), "a wrong sum");
  }
  require(tests > 0, "the library's calls go uncounted");
  require(probes_for_any == 0, "a call probed for any sender");
  cohort_finalize();
  return MPI_Finalize();
}
