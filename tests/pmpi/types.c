/* Random derived datatypes, which the drop-in must pack and unpack as the MPI does. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

enum { rounds = 1000, most_blocks = 12 };

static int packs_by_mpi;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int PMPI_Pack(const void *from, int count, MPI_Datatype type, void *to, int bytes, int *position, MPI_Comm comm) {
  __atomic_add_fetch(&packs_by_mpi, 1, __ATOMIC_RELAXED);
  return ((__typeof__(&PMPI_Pack))dlsym(RTLD_NEXT, "PMPI_Pack"))(from, count, type, to, bytes, position, comm);
}

static int has_gpu_runtime(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  int found = 0;
  for (char line[1000]; fgets(line, sizeof line, maps) != NULL;)
    found = found || strstr(line, "libcuda") || strstr(line, "libamdhip") || strstr(line, "libhsa-runtime") ||
            strstr(line, "libze_loader");
  fclose(maps);
  return found;
}

/* Its bounds hold all of its data, so that its copies never overlap. */
static MPI_Datatype bounded(MPI_Datatype type, int padding) {
  MPI_Aint start = 0, span = 0;
  MPI_Datatype resized;
  MPI_Type_get_true_extent(type, &start, &span);
  MPI_Type_create_resized(type, start, span + padding, &resized);
  MPI_Type_free(&type);
  return resized;
}

static MPI_Datatype random_type(unsigned *dice, int depth) {
  MPI_Datatype type;
  if (depth == 0) {
    const MPI_Datatype leaves[] = {MPI_BYTE, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_DOUBLE, MPI_DOUBLE_INT};
    MPI_Type_dup(leaves[roll(dice, LENGTH(leaves))], &type);
    return type;
  }
  MPI_Datatype parts[most_blocks];
  MPI_Datatype part = random_type(dice, depth - 1);
  MPI_Datatype other = random_type(dice, roll(dice, depth));
  MPI_Aint low = 0, extent = 0, other_low = 0, other_extent = 0;
  MPI_Type_get_extent(part, &low, &extent);
  MPI_Type_get_extent(other, &other_low, &other_extent);

  const int count = 1 + roll(dice, depth == 1 ? most_blocks : 4);
  const int length = 1 + roll(dice, 3);
  const int sign = roll(dice, 4) == 0 ? -1 : 1;
  const int stride = sign * (length + 1 + roll(dice, 2));
  int lengths[most_blocks], places[most_blocks];
  MPI_Aint bytes[most_blocks], fields[most_blocks];
  for (int i = 0; i < count; ++i) {
    lengths[i] = i == 0 ? length : roll(dice, length + 1);
    places[i] = (i == 0 ? -2 : places[i - 1]) + sign * (length + roll(dice, 3));
    bytes[i] = places[i] * extent + 3;
    parts[i] = roll(dice, 2) ? part : other;
    fields[i] = places[i] * (extent > other_extent ? extent : other_extent) - (parts[i] == part ? low : other_low);
  }
  const int sizes[] = {3, 2 + length, 4}, extents[] = {2, length, 3 + roll(dice, 2)}, starts[] = {1, roll(dice, 3), 0};
  switch (roll(dice, 9)) {
    case 0:
      MPI_Type_contiguous(count, part, &type);
      break;
    case 1:
      MPI_Type_vector(count, length, stride, part, &type);
      break;
    case 2:
      MPI_Type_create_hvector(count, length, stride * (extent + 1), part, &type);
      break;
    case 3:
      MPI_Type_indexed(count, lengths, places, part, &type);
      break;
    case 4:
      MPI_Type_create_hindexed(count, lengths, bytes, part, &type);
      break;
    case 5:
      MPI_Type_create_indexed_block(count, length, places, part, &type);
      break;
    case 6:
      MPI_Type_create_hindexed_block(count, length, bytes, part, &type);
      break;
    case 7:
      MPI_Type_create_struct(count, lengths, fields, parts, &type);
      break;
    default:
      MPI_Type_create_subarray(depth > 2 ? 1 : length, sizes, extents, starts,
                               sign > 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN, part, &type);
  }
  MPI_Type_free(&part);
  MPI_Type_free(&other);
  return bounded(type, roll(dice, 2) * roll(dice, 9));
}

/* Rank 0 sends elements of the type, and then the others receive some. Frees the type, and says if the MPI packed. */
static int compare_with_mpi(MPI_Datatype type, int count, unsigned *dice) {
  MPI_Aint start = 0, span = 0, low = 0, extent = 0;
  int bytes = 0, position = 0;
  MPI_Type_commit(&type);
  MPI_Type_get_true_extent(type, &start, &span);
  MPI_Type_get_extent(type, &low, &extent);
  MPI_Type_size(type, &bytes);
  bytes *= count;
  const size_t room = (size_t)((count - 1) * extent + span);
  char *elements = malloc(room), *expected = malloc(room), *packed = malloc((size_t)bytes),
       *seen = malloc((size_t)bytes);
  CHECK(elements != NULL && expected != NULL && packed != NULL && seen != NULL);
  for (size_t i = 0; i < room; ++i) elements[i] = expected[i] = (char)roll(dice, 256);
  MPI_Pack(elements - start, count, type, packed, bytes, &position, MPI_COMM_WORLD);

  packs_by_mpi = 0;
  CHECK(rank == 0 ? MPI_Bcast(elements - start, count, type, 0, MPI_COMM_WORLD) == MPI_SUCCESS
                  : MPI_Bcast(seen, bytes, MPI_PACKED, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(rank == 0 || memcmp(seen, packed, (size_t)bytes) == 0);
  const int was_left_to_mpi = packs_by_mpi != 0;

  for (int i = 0; i < bytes; ++i) packed[i] = (char)~packed[i];
  position = 0;
  MPI_Unpack(packed, bytes, &position, expected - start, count, type, MPI_COMM_WORLD);
  CHECK(rank == 0 ? MPI_Bcast(packed, bytes, MPI_PACKED, 0, MPI_COMM_WORLD) == MPI_SUCCESS
                  : MPI_Bcast(elements - start, count, type, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(rank == 0 || memcmp(elements, expected, room) == 0);
  CHECK(take_witnessed_calls() == 2);
  free(elements), free(expected), free(packed), free(seen);
  MPI_Type_free(&type);
  return was_left_to_mpi;
}

static MPI_Datatype column_of(MPI_Datatype part) {
  MPI_Datatype type;
  MPI_Type_vector(100, 1, 3, part, &type);
  return type;
}

void check_derived_types(void) {
  const int may_have_gpu = has_gpu_runtime();
  unsigned dice = 1;
  int left_to_mpi = 0;
  for (int round = 0; round < rounds; ++round) {
    const int depth = 1 + round % 3;
    MPI_Datatype type = random_type(&dice, depth);
    const int count = 1 + roll(&dice, depth < 3 && roll(&dice, 4) != 0 ? 150 : 3);
    left_to_mpi += compare_with_mpi(type, count, &dice);
  }
  REQUIRE(left_to_mpi < rounds / 2 || may_have_gpu, "the MPI packed in %d rounds", left_to_mpi);
  CHECK(!compare_with_mpi(column_of(MPI_DOUBLE), 1, &dice) || may_have_gpu);
#if MPI_VERSION >= 4
  const MPI_Count sizes[] = {4, 5}, extents[] = {2, 3}, starts[] = {1, 2};
  MPI_Datatype large;
  MPI_Type_create_subarray_c(2, sizes, extents, starts, MPI_ORDER_FORTRAN, MPI_INT, &large);
  CHECK(!compare_with_mpi(large, 50, &dice) || may_have_gpu);
  MPI_Type_create_hvector_c(3, 2, 20, MPI_INT, &large);
  CHECK(!compare_with_mpi(large, 50, &dice) || may_have_gpu);
#endif

  /* These have no layout. */
  const int global = 20, way = MPI_DISTRIBUTE_CYCLIC, block = 2, ranks = 3;
  MPI_Datatype cyclic;
  MPI_Type_create_darray(ranks, 1, 1, &global, &way, &block, &ranks, MPI_ORDER_C, MPI_INT, &cyclic);
  CHECK(compare_with_mpi(cyclic, 50, &dice) == (rank == 0));
  CHECK(compare_with_mpi(column_of(MPI_SHORT_INT), 2, &dice) == (rank == 0));
}

/* TEST_RUNTIME names a library that is called like a GPU's runtime. */
void check_late_gpu_runtime(void) {
  unsigned dice = 1;
  compare_with_mpi(column_of(MPI_INT), 1, &dice);
  REQUIRE(dlopen(getenv("TEST_RUNTIME"), RTLD_LAZY) != NULL, "%s", dlerror());
  for (int i = 0; i < 2; ++i) CHECK(compare_with_mpi(column_of(MPI_INT), 1, &dice) == (rank == 0));
}
