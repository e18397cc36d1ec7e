/* The problem of poisson.c as a plain MPI program, which tutorial.md takes to Cohort. This file never changes there.
 *   mpicc -O2 main.c halo_mpi.c sums_mpi.c -lm -o solver && mpiexec -n 4 ./solver 100 */
#define _POSIX_C_SOURCE 199309L

#include "../poisson_solver.h"
#include "tutorial.h"

static void cut(int points, int parts, int part, int *before, int *extent) {
  *extent = points / parts + (part < points % parts);
  *before = part * (points / parts) + (part < points % parts ? part : points % parts);
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int ranks, rank, parts[2] = {0, 0}, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char *rest = "";
  const long points = argc == 2 ? strtol(argv[1], &rest, 10) : 0;
  if (*rest != '\0' || points < ranks || points > MOST_POINTS) {
    if (rank == 0) fprintf(stderr, "Usage: %s POINTS, from the number of ranks to %d\n", argv[0], MOST_POINTS);
    MPI_Finalize();
    return EXIT_FAILURE;
  }

  MPI_Comm grid;
  MPI_Dims_create(ranks, 2, parts);
  MPI_Cart_create(MPI_COMM_WORLD, 2, parts, (const int[]){0, 0}, 0, &grid);
  MPI_Cart_coords(grid, rank, 2, place);
  block_t block = {.points = (int)points, .spacing = 1.0 / (double)(points + 1)};
  cut(block.points, parts[0], place[0], &block.rows_before, &block.rows);
  cut(block.points, parts[1], place[1], &block.columns_before, &block.columns);

  double *u = new_field(&block);
  double seconds_each = 0;
  open_halo(&block, grid);
  open_sums(MPI_COMM_WORLD);
  solve(&block, u, &seconds_each);
  close_sums();
  close_halo();

  uint64_t checksum = checksum_of(&block, u);
  MPI_Allreduce(MPI_IN_PLACE, &checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) print_outcome(checksum, seconds_each);
  free(u);
  MPI_Comm_free(&grid);
  return MPI_Finalize();
}
