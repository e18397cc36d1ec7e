/* The dot products in plain MPI. */
#include "tutorial.h"

static MPI_Comm all;

void open_sums(MPI_Comm comm) { all = comm; }

void dot_twice(const block_t *block, const double *a, const double *b, double dots[2]) {
  dots[0] = local_dot(block, a, a);
  dots[1] = local_dot(block, a, b);
  MPI_Allreduce(MPI_IN_PLACE, dots, 2, MPI_DOUBLE, MPI_SUM, all);
}

void close_sums(void) {}
