/* Makes the world's group and sums one number, for set_up.sh to count what that sends. */
#include <cohort_mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int sum = 1;
  if (cohort_init(NULL) != COHORT_SUCCESS ||
      cohort_allreduce(&sum, &sum, 1, COHORT_INT32, COHORT_SUM, cohort_world(), NULL) != COHORT_SUCCESS) {
    fprintf(stderr, "%s\n", cohort_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  const int is_right = sum == cohort_size(cohort_world());
  cohort_finalize();
  MPI_Finalize();
  return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
