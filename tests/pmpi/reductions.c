/* Every predefined type with every operator that MPI allows on it, in every collective that reduces. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "checks.h"

enum { block = 3, room = 32 * block * most_ranks, untouched = 0x77 };
enum Collective { reduce, allreduce, scan, exscan, reduce_scatter_block, reduce_scatter, collectives };
enum Op { sum, prod, min, max, land, lor, lxor, band, bor, bxor, minloc, maxloc, ops };
enum {
  complex_ops = 1 << sum | 1 << prod,
  real_ops = complex_ops | 1 << min | 1 << max,
  logical_ops = 1 << land | 1 << lor | 1 << lxor,
  bit_ops = 1 << band | 1 << bor | 1 << bxor,
  integer_ops = real_ops | logical_ops | bit_ops,
  pair_ops = 1 << minloc | 1 << maxloc
};

/* A small whole number. The second part is the imaginary one, or a pair's index. */
struct Number {
  long first, second;
};

struct Type {
  const char *name;
  MPI_Datatype handle;
  int ops, lowest;
  size_t extent;
  void (*put)(void *to, struct Number number); /* leaves padding alone */
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SCALAR(name, T) \
  static void put_##name(void *to, struct Number number) { *(T *)to = (T)number.first; }
#define PAIR(name, Value, Index)                           \
  struct name {                                            \
    Value value;                                           \
    Index index;                                           \
  };                                                       \
  static void put_##name(void *to, struct Number number) { \
    ((struct name *)to)->value = (Value)number.first;      \
    ((struct name *)to)->index = (Index)number.second;     \
  }
/* NOLINTEND(bugprone-macro-parentheses) */
SCALAR(1, int8_t)
SCALAR(2, int16_t)
SCALAR(4, int32_t)
SCALAR(8, int64_t)
SCALAR(long, long)
SCALAR(float, float)
SCALAR(double, double)
PAIR(floats, float, float)
PAIR(doubles, double, double)
PAIR(ints, int, int)
PAIR(float_int, float, int)
PAIR(double_int, double, int)
PAIR(long_int, long, int)
PAIR(short_int, short, int)

static struct Number input(const struct Type *type, int who, int i) {
  const int mixed = (who * 5 + i * 7 + who * i) % 4;
  const struct Number number = {type->ops == logical_ops ? mixed % 2 : type->lowest + mixed, (who * 3 + i) % 5 - 2};
  /* A product with a part that is zero could have either sign there. */
  const struct Number on_no_axis = {1 + mixed, 17 + 11 * who};
  return type->ops == complex_ops ? on_no_axis : number;
}

static struct Number combine(struct Number a, struct Number b, enum Op op, int is_complex) {
  const long x = a.first, y = b.first;
  if (op >= minloc) return (x == y ? a.second < b.second : (x < y) == (op == minloc)) ? a : b;
  const long results[] = {x + y, x * y, x < y ? x : y, x > y ? x : y, x && y, x || y, !x != !y, x & y, x | y, x ^ y};
  const struct Number product = {x * y - a.second * b.second, x * b.second + y * a.second};
  const struct Number other = {results[op], a.second + b.second};
  return is_complex && op == prod ? product : other;
}

static void run(enum Collective collective, const struct Type *type, enum Op op, int in_place) {
  const MPI_Op handles[ops] = {MPI_SUM,  MPI_PROD, MPI_MIN, MPI_MAX,  MPI_LAND,   MPI_LOR,
                               MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC};
  const int root = (int)op % size;
  int counts[most_ranks], total = 0, first = 0;
  for (int i = 0; i < size; ++i) {
    counts[i] = collective == reduce_scatter ? (i + (int)op) % 3 * 2 : block;
    if (i == rank) first = total;
    total += counts[i];
  }
  const int scatters = collective >= reduce_scatter_block;
  if (!scatters) first = 0, total = block;
  const int ranks = collective == scan                     ? rank + 1
                    : collective == exscan                 ? rank
                    : collective == reduce && rank != root ? 0
                                                           : size;
  in_place = in_place && (collective != reduce || rank == root);

  union {
    double alignment;
    char bytes[room];
  } send, recv, expected;
  memset(&recv, untouched, room);
  for (int i = 0; i < total; ++i)
    type->put((in_place ? recv.bytes : send.bytes) + i * type->extent, input(type, rank, i));
  expected = recv;
  for (int i = 0; i < counts[rank] && ranks > 0; ++i) {
    struct Number result = input(type, 0, first + i);
    for (int who = 1; who < ranks; ++who)
      result = combine(result, input(type, who, first + i), op, type->ops == complex_ops);
    /* MPI leaves a lone operand as it is, and Cohort makes it 0 or 1. */
    if (ranks == 1 && (1 << op & logical_ops) && result.first != 0) result.first = 1;
    type->put(expected.bytes + i * type->extent, result);
  }

  const void *from = in_place ? MPI_IN_PLACE : send.bytes;
  MPI_Comm world = MPI_COMM_WORLD;
  if (collective == reduce)
    MPI_Reduce(from, rank == root ? &recv : NULL, block, type->handle, handles[op], root, world);
  if (collective == allreduce) MPI_Allreduce(from, &recv, block, type->handle, handles[op], world);
  if (collective == scan) MPI_Scan(from, &recv, block, type->handle, handles[op], world);
  if (collective == exscan) MPI_Exscan(from, &recv, block, type->handle, handles[op], world);
  if (collective == reduce_scatter_block)
    MPI_Reduce_scatter_block(from, &recv, block, type->handle, handles[op], world);
  if (collective == reduce_scatter) MPI_Reduce_scatter(from, &recv, counts, type->handle, handles[op], world);

  const int calls = take_witnessed_calls();
  REQUIRE(memcmp(recv.bytes, expected.bytes, room) == 0 && calls == 1,
          "%s, operator %d, collective %d, in place %d: %d calls", type->name, op, collective, in_place, calls);
}

static void run_all(const struct Type *types, int length) {
  for (const struct Type *type = types; type < types + length; ++type) {
    for (int op = 0; op < ops; ++op) {
      for (int form = 0; form < 2 * collectives && (type->ops & 1 << op); ++form) {
        run((enum Collective)(form / 2), type, (enum Op)op, form % 2);
      }
    }
  }
}

#define ROW(handle, ops, lowest, extent, put) \
  { #handle, handle, ops, lowest, extent, put_##put }
#define INTEGERS(signed_handle, unsigned_handle, extent, put) \
  ROW(signed_handle, integer_ops, -1, extent, put), ROW(unsigned_handle, integer_ops, 0, extent, put)

void check_reductions(void) {
  const struct Type types[] = {
      INTEGERS(MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, 1, 1),
      INTEGERS(MPI_SHORT, MPI_UNSIGNED_SHORT, 2, 2),
      INTEGERS(MPI_INT, MPI_UNSIGNED, 4, 4),
      INTEGERS(MPI_LONG, MPI_UNSIGNED_LONG, sizeof(long), long),
      INTEGERS(MPI_LONG_LONG, MPI_UNSIGNED_LONG_LONG, 8, 8),
      INTEGERS(MPI_INT8_T, MPI_UINT8_T, 1, 1),
      INTEGERS(MPI_INT16_T, MPI_UINT16_T, 2, 2),
      INTEGERS(MPI_INT32_T, MPI_UINT32_T, 4, 4),
      INTEGERS(MPI_INT64_T, MPI_UINT64_T, 8, 8),
      ROW(MPI_COUNT, real_ops | bit_ops, -1, 8, 8),
      ROW(MPI_FLOAT, real_ops, 1, 4, float),
      ROW(MPI_DOUBLE, real_ops, -4, 8, double),
      ROW(MPI_C_FLOAT_COMPLEX, complex_ops, 0, 8, floats),
      ROW(MPI_C_DOUBLE_COMPLEX, complex_ops, 0, 16, doubles),
      ROW(MPI_C_BOOL, logical_ops, 0, 1, 1),
      ROW(MPI_BYTE, bit_ops, -1, 1, 1),
  };
  run_all(types, LENGTH(types));

  const unsigned long mine = rank == 0 ? ~0UL - 5 : 7;
  unsigned long greatest = 0;
#if MPI_VERSION >= 4
  if (rank == 0) MPI_Allreduce_c(&mine, &greatest, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
#endif
  if (greatest == 0) MPI_Allreduce(&mine, &greatest, 1, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
  CHECK(greatest == ~0UL - 5);

  /* The blocks of an in-place reduce-scatter that overlap where they go. */
  static int values[20000 * most_ranks];
  int counts[most_ranks];
  for (int i = 0; i < size; ++i) counts[i] = i == 0 ? 1 : 20000;
  for (int i = 0; i < LENGTH(values); ++i) values[i] = i;
  MPI_Reduce_scatter(MPI_IN_PLACE, values, counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < counts[rank]; ++i) CHECK(values[i] == size * (rank == 0 ? 0 : 1 + 20000 * (rank - 1) + i));
  CHECK(take_witnessed_calls() == 2);
}

void check_pairs(void) {
  const struct Type types[] = {
      ROW(MPI_DOUBLE_INT, pair_ops, -1, sizeof(struct double_int), double_int),
      ROW(MPI_FLOAT_INT, pair_ops, -1, sizeof(struct float_int), float_int),
      ROW(MPI_LONG_INT, pair_ops, -1, sizeof(struct long_int), long_int),
      ROW(MPI_SHORT_INT, pair_ops, -1, sizeof(struct short_int), short_int),
      ROW(MPI_2INT, pair_ops, -1, sizeof(struct ints), ints),
  };
  run_all(types, LENGTH(types));

  struct double_int zero = {rank == 0 ? 0.0 : -0.0, rank};
  MPI_Allreduce(MPI_IN_PLACE, &zero, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD);
  CHECK(zero.value == 0 && zero.index == 0);

  /* Pairs have padding, which is not part of the data. */
  const struct short_int mine = {(short)rank, -rank};
  struct short_int all[most_ranks];
  memset(all, untouched, sizeof all);
  MPI_Allgather(&mine, 1, MPI_SHORT_INT, all, 1, MPI_SHORT_INT, MPI_COMM_WORLD);
  for (int i = 0; i < size; ++i) CHECK(all[i].value == i && all[i].index == -i && ((char *)&all[i])[2] == untouched);
  CHECK(take_witnessed_calls() == 2);
}

static void keep_left(void *left, void *right, int *count, MPI_Datatype *type) {
  (void)type;
  memcpy(right, left, sizeof(int) * (size_t)*count);
}

void check_reductions_passed_on(void) {
  long double total = 1 + rank * 0x1p-40L;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(total == size + size * (size - 1) * 0x1p-41L);

  MPI_Op op;
  MPI_Op_create(keep_left, 0, &op);
  int leftmost = 40 + rank;
  MPI_Allreduce(MPI_IN_PLACE, &leftmost, 1, MPI_INT, op, MPI_COMM_WORLD);
  MPI_Op_free(&op);
  CHECK(leftmost == 40 && take_witnessed_calls() == 0);
}

static int offloaded_floats;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int PMPI_Iallreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm,
                    MPI_Request *request) {
  if (type == MPI_DOUBLE) ++offloaded_floats;
  return ((__typeof__(&PMPI_Iallreduce))dlsym(RTLD_NEXT, "PMPI_Iallreduce"))(send, recv, count, type, op, comm,
                                                                             request);
}

/* On several nodes, with a tuning file that says "offload". Rank 0 leads its node. */
void check_offloaded_floats(void) {
  double total = 0.5;
  MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(total == 0.5 * size && take_witnessed_calls() == 1 && (rank != 0 || offloaded_floats == 1));
}
