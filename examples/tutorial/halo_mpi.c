/* The halo in plain MPI. */
#include "tutorial.h"

static MPI_Comm comm;
static MPI_Datatype row, column;
static int below, above, left, right;

void open_halo(const block_t *block, MPI_Comm grid) {
  comm = grid;
  MPI_Cart_shift(grid, 0, 1, &below, &above);
  MPI_Cart_shift(grid, 1, 1, &left, &right);
  MPI_Type_contiguous(block->columns, MPI_DOUBLE, &row);
  MPI_Type_vector(block->rows, 1, block->columns + 2, MPI_DOUBLE, &column);
  MPI_Type_commit(&row);
  MPI_Type_commit(&column);
}

static void shift(MPI_Datatype face, const double *out, int to, double *in, int from) {
  MPI_Sendrecv(out, 1, face, to, 0, in, 1, face, from, 0, comm, MPI_STATUS_IGNORE);
}

void exchange_halo(const block_t *block, double *field) {
  shift(row, &field[at(block, 1, 1)], below, &field[at(block, block->rows + 1, 1)], above);
  shift(row, &field[at(block, block->rows, 1)], above, &field[at(block, 0, 1)], below);
  shift(column, &field[at(block, 1, 1)], left, &field[at(block, 1, block->columns + 1)], right);
  shift(column, &field[at(block, 1, block->columns)], right, &field[at(block, 1, 0)], left);
}

void close_halo(void) {
  MPI_Type_free(&row);
  MPI_Type_free(&column);
}
