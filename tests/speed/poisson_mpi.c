/* examples/poisson.c in plain MPI, for steps.sh: the same arithmetic, with persistent requests, rows that travel from
 * where they lie, and columns packed by hand. Takes POINTS, which must be at least the number of ranks. */
#include <inttypes.h>
#include <mpi.h>

#include "examples/poisson.h"

typedef struct {
  MPI_Request requests[8]; /* the receives come first */
  int has_left, has_right;
  double *columns; /* to the left, to the right, from the left, from the right */
} halo_t;

static void cut(int points, int parts, int part, int *before, int *extent) {
  *extent = points / parts + (part < points % parts);
  *before = part * (points / parts) + (part < points % parts ? part : points % parts);
}

static halo_t open_halo(const block_t *block, double *field, MPI_Comm grid) {
  int below, above, left, right;
  MPI_Cart_shift(grid, 0, 1, &below, &above);
  MPI_Cart_shift(grid, 1, 1, &left, &right);
  const size_t rows = block->rows;
  halo_t halo = {.has_left = left != MPI_PROC_NULL, .has_right = right != MPI_PROC_NULL};
  halo.columns = calloc(4 * rows, sizeof(double));
  MPI_Recv_init(&field[at(block, 0, 1)], block->columns, MPI_DOUBLE, below, 0, grid, &halo.requests[0]);
  MPI_Recv_init(&field[at(block, block->rows + 1, 1)], block->columns, MPI_DOUBLE, above, 0, grid, &halo.requests[1]);
  MPI_Recv_init(halo.columns + 2 * rows, block->rows, MPI_DOUBLE, left, 0, grid, &halo.requests[2]);
  MPI_Recv_init(halo.columns + 3 * rows, block->rows, MPI_DOUBLE, right, 0, grid, &halo.requests[3]);
  MPI_Send_init(&field[at(block, 1, 1)], block->columns, MPI_DOUBLE, below, 0, grid, &halo.requests[4]);
  MPI_Send_init(&field[at(block, block->rows, 1)], block->columns, MPI_DOUBLE, above, 0, grid, &halo.requests[5]);
  MPI_Send_init(halo.columns, block->rows, MPI_DOUBLE, left, 0, grid, &halo.requests[6]);
  MPI_Send_init(halo.columns + rows, block->rows, MPI_DOUBLE, right, 0, grid, &halo.requests[7]);
  return halo;
}

static void pack(const block_t *block, const double *field, int column, double *packed) {
  for (int row = 1; row <= block->rows; ++row) packed[row - 1] = field[at(block, row, column)];
}

static void unpack(const block_t *block, const double *packed, int column, double *field) {
  for (int row = 1; row <= block->rows; ++row) field[at(block, row, column)] = packed[row - 1];
}

static void exchange(const block_t *block, halo_t *halo, double *field) {
  const size_t rows = block->rows;
  MPI_Startall(6, halo->requests);
  if (halo->has_left) pack(block, field, 1, halo->columns);
  if (halo->has_right) pack(block, field, block->columns, halo->columns + rows);
  MPI_Startall(2, halo->requests + 6);
  MPI_Status statuses[8];
  MPI_Waitall(8, halo->requests, statuses);
  if (halo->has_left) unpack(block, halo->columns + 2 * rows, 0, field);
  if (halo->has_right) unpack(block, halo->columns + 3 * rows, block->columns + 1, field);
}

static double local_dot(const block_t *block, const double *a, const double *b) {
  double sum = 0;
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) sum += a[i] * b[i];
  }
  return sum;
}

static void add_scaled(const block_t *block, const double *a, double factor, const double *b, double *out) {
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) out[i] = a[i] + factor * b[i];
  }
}

static void apply_stencil(const block_t *block, const double *field, double *out) {
  const size_t width = at(block, 1, 0);
  for (int row = 1; row <= block->rows; ++row) {
    for (size_t i = at(block, row, 1); i <= at(block, row, block->columns); ++i) {
      out[i] = 4 * field[i] - field[i - 1] - field[i + 1] - field[i - width] - field[i + width];
    }
  }
}

/* Returns the seconds of one iteration. */
static double solve(const block_t *block, MPI_Comm grid, double *u) {
  double *residual = new_right_hand_side(block);
  double *direction = new_field(block);
  double *residual_image = new_field(block);
  double *direction_image = new_field(block);

  halo_t halo = open_halo(block, residual, grid);
  double norm = 0, goal = 0, step = 1;
  int iterations = 0;
  MPI_Barrier(grid);
  const double start = MPI_Wtime();
  for (;; ++iterations) {
    exchange(block, &halo, residual);
    apply_stencil(block, residual, residual_image);
    double dots[2] = {local_dot(block, residual, residual), local_dot(block, residual, residual_image)};
    MPI_Allreduce(MPI_IN_PLACE, dots, 2, MPI_DOUBLE, MPI_SUM, grid);
    const double previous_norm = norm, energy = dots[1];
    norm = dots[0];
    if (iterations == 0) goal = 1e-20 * norm;
    if (!(norm > goal) || iterations == 10 * block->points) break;

    const double kept = iterations == 0 ? 0 : norm / previous_norm;
    step = norm / (energy - kept * norm / step);
    add_scaled(block, residual, kept, direction, direction);
    add_scaled(block, residual_image, kept, direction_image, direction_image);
    add_scaled(block, u, step, direction, u);
    add_scaled(block, residual, -step, direction_image, residual);
  }
  const double seconds_each = (MPI_Wtime() - start) / (iterations + 1);
  for (int i = 0; i < 8; ++i) MPI_Request_free(&halo.requests[i]);
  free(halo.columns);
  free(direction_image);
  free(residual_image);
  free(direction);
  free(residual);
  return seconds_each;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  int ranks, rank, parts[2] = {0, 0}, place[2];
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int points = argc == 2 ? atoi(argv[1]) : 0;
  if (points < ranks || points > MOST_POINTS) {
    fprintf(stderr, "Usage: poisson_mpi POINTS, from the number of ranks to %d\n", MOST_POINTS);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Comm grid;
  MPI_Dims_create(ranks, 2, parts);
  MPI_Cart_create(MPI_COMM_WORLD, 2, parts, (const int[]){0, 0}, 0, &grid);
  MPI_Cart_coords(grid, rank, 2, place);
  block_t block = {.points = points, .spacing = 1.0 / (points + 1)};
  cut(points, parts[0], place[0], &block.rows_before, &block.rows);
  cut(points, parts[1], place[1], &block.columns_before, &block.columns);

  double *u = new_field(&block);
  const double seconds_each = solve(&block, grid, u);
  uint64_t bits = checksum_of(&block, u);
  free(u);
  MPI_Allreduce(MPI_IN_PLACE, &bits, 1, MPI_UINT64_T, MPI_SUM, grid);
  if (rank == 0)
    printf("Checksum of the answer's bits: %016" PRIx64 "\nTime for a step: %.2f us\n", bits, 1e6 * seconds_each);
  MPI_Comm_free(&grid);
  return MPI_Finalize();
}
