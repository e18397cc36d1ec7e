/* A long broadcast of data with gaps is packed in pieces, which may end within an element. */
#include <stdlib.h>
#include <sys/resource.h>

#include "checks.h"

/* Of 7 doubles each, with one more between them: 37 MiB, so three pieces. */
enum { rows = 700000, width = 7, stride = 8, rows_in_list = 100 };

enum Description { dense, gapless_vector, one_subarray, many_rows, long_lists };

static MPI_Datatype describe(enum Description description, int *count) {
  const int sizes[] = {rows, stride}, extents[] = {rows, width}, starts[] = {0, 0};
  int places[rows_in_list];
  for (int i = 0; i < rows_in_list; ++i) places[i] = i * stride;
  MPI_Datatype type, part;
  *count = description == many_rows || description == dense ? rows
           : description == long_lists                      ? rows / rows_in_list
                                                            : 1;
  if (description == dense) {
    MPI_Type_contiguous(width, MPI_DOUBLE, &type);
  } else if (description == gapless_vector) {
    MPI_Type_vector(rows, width, width, MPI_DOUBLE, &type);
  } else if (description == one_subarray) {
    MPI_Type_create_subarray(2, sizes, extents, starts, MPI_ORDER_C, MPI_DOUBLE, &type);
  } else {
    MPI_Type_create_indexed_block(rows / *count, width, places, MPI_DOUBLE, &part);
    MPI_Type_create_resized(part, 0, (MPI_Aint)sizeof(double) * stride * (rows / *count), &type);
    MPI_Type_free(&part);
  }
  MPI_Type_commit(&type);
  return type;
}

static long peak_mebibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

/* Returns by how many MiB the process's peak of memory grew. */
static long broadcast(double *memory, enum Description description) {
  const int step = description <= gapless_vector ? width : stride;
  for (int i = 0; i < rows * stride; ++i)
    memory[i] = rank == 0 && i % step < width ? i - i / step * (step - width) : -1;
  int count = 0;
  MPI_Datatype type = describe(description, &count);
  const long before = peak_mebibytes();
  MPI_Bcast(memory, count, type, 0, MPI_COMM_WORLD);
  const long growth = peak_mebibytes() - before;
  MPI_Type_free(&type);
  CHECK(take_witnessed_calls() == 3);
  for (int i = 0; i < rows * step; ++i) {
    const int expected = i % step < width ? i - i / step * (step - width) : -1;
    REQUIRE(memory[i] == expected, "description %d: number %d is %g", description, i, memory[i]);
  }
  return growth;
}

/* It must be a job's first check, or the peak may be another's. */
void check_broadcast_in_pieces(void) {
  double *memory = malloc(sizeof *memory * rows * stride);
  CHECK(memory != NULL);
  CHECK(broadcast(memory, gapless_vector) < 12);
  CHECK(broadcast(memory, one_subarray) < 24);
  CHECK(broadcast(memory, rank == 0 ? many_rows : long_lists) < 24);
  CHECK(broadcast(memory, rank == 0 ? long_lists : dense) < 24);
  CHECK(broadcast(memory, rank == 0 ? dense : many_rows) < 24);
  free(memory);
}
