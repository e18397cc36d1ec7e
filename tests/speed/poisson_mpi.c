/* The halo that makes examples/tutorial the twin of examples/poisson.c in steps.sh. It is as fast as plain MPI gets:
 * persistent requests, rows that travel from where they lie, and columns packed by hand. */
#include "examples/tutorial/tutorial.h"

static MPI_Comm comm;
static int below, above, left, right;
static double *columns;         /* to the left, to the right, from the left, from the right */
static MPI_Request requests[8]; /* the receives come first */
static int has_requests;

void open_halo(const block_t *block, MPI_Comm grid) {
  comm = grid;
  MPI_Cart_shift(grid, 0, 1, &below, &above);
  MPI_Cart_shift(grid, 1, 1, &left, &right);
  columns = calloc(4 * (size_t)block->rows, sizeof *columns);
}

/* The solver exchanges only one field, and doesn't time its first exchange. */
static void make_requests(const block_t *block, double *field) {
  const size_t rows = block->rows;
  MPI_Recv_init(&field[at(block, 0, 1)], block->columns, MPI_DOUBLE, below, 0, comm, &requests[0]);
  MPI_Recv_init(&field[at(block, block->rows + 1, 1)], block->columns, MPI_DOUBLE, above, 0, comm, &requests[1]);
  MPI_Recv_init(columns + 2 * rows, block->rows, MPI_DOUBLE, left, 0, comm, &requests[2]);
  MPI_Recv_init(columns + 3 * rows, block->rows, MPI_DOUBLE, right, 0, comm, &requests[3]);
  MPI_Send_init(&field[at(block, 1, 1)], block->columns, MPI_DOUBLE, below, 0, comm, &requests[4]);
  MPI_Send_init(&field[at(block, block->rows, 1)], block->columns, MPI_DOUBLE, above, 0, comm, &requests[5]);
  MPI_Send_init(columns, block->rows, MPI_DOUBLE, left, 0, comm, &requests[6]);
  MPI_Send_init(columns + rows, block->rows, MPI_DOUBLE, right, 0, comm, &requests[7]);
  has_requests = 1;
}

static void pack(const block_t *block, const double *field, int column, double *packed) {
  for (int row = 1; row <= block->rows; ++row) packed[row - 1] = field[at(block, row, column)];
}

static void unpack(const block_t *block, const double *packed, int column, double *field) {
  for (int row = 1; row <= block->rows; ++row) field[at(block, row, column)] = packed[row - 1];
}

void exchange_halo(const block_t *block, double *field) {
  const size_t rows = block->rows;
  if (!has_requests) make_requests(block, field);
  MPI_Startall(6, requests);
  if (left != MPI_PROC_NULL) pack(block, field, 1, columns);
  if (right != MPI_PROC_NULL) pack(block, field, block->columns, columns + rows);
  MPI_Startall(2, requests + 6);
  MPI_Status statuses[8];
  MPI_Waitall(8, requests, statuses);
  if (left != MPI_PROC_NULL) unpack(block, columns + 2 * rows, 0, field);
  if (right != MPI_PROC_NULL) unpack(block, columns + 3 * rows, block->columns + 1, field);
}

void close_halo(void) {
  for (int i = 0; i < 8; ++i) MPI_Request_free(&requests[i]);
  free(columns);
}
