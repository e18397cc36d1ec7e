/* nearest FILE.xml: prints the GPU that each rank gets on that machine, and the transport of a middling call on it.
 * Only rank 0 is told of the machine. */
#define _GNU_SOURCE
#include <cohort_mpi.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static int count_contexts(void) {
  int (*get_state)(int device, unsigned *flags, int *active) = NULL;
  *(void **)&get_state = dlsym(RTLD_DEFAULT, "cuDevicePrimaryCtxGetState");
  if (get_state == NULL) return -1;
  unsigned flags = 0;
  int active = 0;
  int contexts = 0;
  for (int device = 0; get_state(device, &flags, &active) == 0; ++device) contexts += active;
  return contexts;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    setenv("HWLOC_XMLFILE", argv[1], 1);
    setenv("HWLOC_THISSYSTEM", "0", 1);
  }
  cohort_group_t package = NULL;
  if (cohort_init(NULL) != COHORT_SUCCESS ||
      cohort_group_split_level(cohort_world(), COHORT_LEVEL_PACKAGE, NULL, &package) != COHORT_SUCCESS) {
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }

  int device = 0;
  const int refuses = cohort_nearest_gpu(cohort_world(), rank == 1 ? NULL : &device) == COHORT_ERR_ARGUMENT;
  const cohort_result_t result = cohort_nearest_gpu(cohort_world(), &device);
  printf("rank %d: package of %d, device %d, contexts %d, %s\n", rank, cohort_size(package), device, count_contexts(),
         result == COHORT_SUCCESS ? "chosen" : cohort_last_error());

  cohort_route_t route = COHORT_ROUTE_INIT;
  if (cohort_query_route(COHORT_BROADCAST, 16384, COHORT_BYTE, 0, COHORT_MEMORY_DEVICE, cohort_world(), &route) ==
      COHORT_SUCCESS) {
    printf("16 KiB: %s\n", route.transport);
  }

  const int is_usable = cohort_barrier(cohort_world(), NULL) == COHORT_SUCCESS;
  cohort_group_destroy(&package);
  cohort_finalize();
  MPI_Finalize();
  return refuses && is_usable ? EXIT_SUCCESS : EXIT_FAILURE;
}
