/* Random calls that move ints, which each rank describes with types of its own. All memory around the buffers is
 * compared, and every argument that MPI ignores is garbage. */
#include <stdlib.h>
#include <string.h>

#include "checks.h"

enum { rounds = 1500, longest_block = 9000, untouched = -1 };

enum Collective { bcast, gather, scatter, allgather, alltoall, gatherv, scatterv, allgatherv, alltoallv, collectives };

/* Where the ints lie. `swapped` has no gaps but is out of order, and the last two count from MPI_BOTTOM. */
enum Shape { plain, paired, strided, swapped, shifted, listed, backward, absolute, absolute_strided, shapes };

/* Equal on all ranks. */
struct Call {
  enum Collective collective;
  int root, in_place, length, overlapping;
};

struct Side {
  enum Shape shape;
  int *memory, *expected, reach; /* the buffer is at memory + reach */
  int starts[most_ranks];        /* of each block, in ints */
  /* The arguments. */
  void *address;
  MPI_Datatype type, made;
  int count, own_counts[most_ranks], own_places[most_ranks], *counts, *places;
};

static int ints_per_element(enum Shape shape) {
  return shape == plain || shape == strided || shape == backward ? 1 : 2;
}

static int *expected_at(const struct Side *side, int i) {
  const int offsets[shapes] = {i, i, 3 * i, i ^ 1, i + 5, i, -i, i, 2 * i};
  return side->expected + side->reach + offsets[side->shape];
}

static MPI_Datatype make_type(enum Shape shape, const int *buffer) {
  const MPI_Aint one = sizeof(int);
  MPI_Aint at = 0;
  if (shape >= absolute) MPI_Get_address(buffer, &at);
  const MPI_Aint firsts[shapes] = {0, 0, 0, one, 5 * one, 0, 0, at, at};
  const MPI_Aint seconds[shapes] = {0, 0, 0, 0, 6 * one, one, 0, at + one, at + 2 * one};
  const MPI_Aint extents[shapes] = {0, 0, 3 * one, 2 * one, 2 * one, 2 * one, -one, 2 * one, 4 * one};
  const MPI_Aint places[] = {firsts[shape], seconds[shape]};
  MPI_Datatype type;
  if (shape == paired) {
    MPI_Type_contiguous(2, MPI_INT, &type);
  } else {
    MPI_Datatype inner;
    MPI_Type_create_hindexed_block(ints_per_element(shape), 1, places, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, extents[shape], &type);
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&type);
  return type;
}

static int varies(const struct Call *call) { return call->collective >= gatherv; }
static int has_blocks_to_send(const struct Call *call) {
  const enum Collective c = call->collective;
  return c == scatter || c == scatterv || c == alltoall || c == alltoallv;
}
static int has_blocks_to_receive(const struct Call *call) {
  return call->collective != bcast && call->collective != scatter && call->collective != scatterv;
}
static int sends(const struct Call *call, int who) { return has_blocks_to_receive(call) || who == call->root; }
static int receives(const struct Call *call, int who) {
  return (call->collective != gather && call->collective != gatherv) || who == call->root;
}

/* Even, so that every shape can describe it. Some blocks of a v form are empty. */
static int length_of(const struct Call *call, int from, int to) {
  const int turn = (has_blocks_to_receive(call) ? from : 0) + (has_blocks_to_send(call) ? to : 0) + call->root;
  return varies(call) ? call->length / 4 * (turn % 3) * 2 : call->length;
}

/* To all ranks, which then leave it to the MPI. */
static int is_known_to_be_empty(const struct Call *call) {
  return call->collective == allgatherv ? call->length < 4 : !varies(call) && call->length == 0;
}

static int value_of(const struct Call *call, int from, int to, int i) {
  return (i * most_ranks + from) * most_ranks + (has_blocks_to_send(call) && !call->overlapping ? to : 0);
}

static void make_garbage(struct Side *side) {
  memset(&side->address, 0x5a, sizeof side->address);
  memset(&side->type, 0x5a, sizeof(MPI_Datatype));
  side->counts = side->places = side->address;
  side->count = -7;
}

/* A v form's blocks lie in reverse order with gaps between them, and most before the buffer's address. */
static void lay_out(struct Side *side, const struct Call *call, int is_send, enum Shape shape) {
  const int has_blocks = is_send ? has_blocks_to_send(call) : has_blocks_to_receive(call);
  side->shape = shape;
  side->reach = 3 * size * (call->length + 4);
  side->memory = malloc(4 * sizeof(int) * (size_t)side->reach);
  CHECK(side->memory != NULL);
  side->expected = side->memory + 2 * (size_t)side->reach;
  for (int i = 0; i < 2 * side->reach; ++i) side->expected[i] = untouched;
  for (int peer = 0; peer < size; ++peer) {
    const int spread = is_send && call->overlapping ? 0 : (1 - peer) * (call->length + 2);
    side->starts[peer] = !has_blocks ? 0 : varies(call) ? spread : peer * call->length;
    side->own_places[peer] = side->starts[peer] / ints_per_element(shape);
    side->own_counts[peer] =
        (is_send ? length_of(call, rank, peer) : length_of(call, peer, rank)) / ints_per_element(shape);
  }
  side->counts = side->own_counts;
  side->places = side->own_places;
  side->count = side->own_counts[0];
  side->address = shape >= absolute ? MPI_BOTTOM : side->memory + side->reach;
  side->type = side->made = shape == plain ? MPI_INT : make_type(shape, side->memory + side->reach);
}

static void write_block(const struct Side *side, int block, const struct Call *call, int from, int to) {
  for (int i = 0; i < length_of(call, from, to); ++i) {
    *expected_at(side, side->starts[block] + i) = value_of(call, from, to, i);
  }
}

static void publish(const struct Side *side) {
  memcpy(side->memory, side->expected, 2 * sizeof(int) * (size_t)side->reach);
}

static void verify_and_free(struct Side *side, int round, const struct Call *call) {
  for (int i = 0; i < 2 * side->reach; ++i) {
    REQUIRE(side->memory[i] == side->expected[i],
            "round %d, collective %d, in place %d, shape %d: int %d is %d, not %d", round, call->collective,
            call->in_place, side->shape, i - side->reach, side->memory[i], side->expected[i]);
  }
  if (side->made != MPI_INT) MPI_Type_free(&side->made);
  free(side->memory);
}

static int make_call(const struct Call *call, const struct Side *s, const struct Side *r, int large) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int root = call->root;
#if MPI_VERSION >= 4
  if (large && call->collective == alltoall) {
    return MPI_Alltoall_c(s->address, s->count, s->type, r->address, r->count, r->type, world);
  }
  if (large && call->collective == allgatherv) {
    MPI_Count counts[most_ranks];
    MPI_Aint places[most_ranks];
    for (int i = 0; i < size; ++i) counts[i] = r->counts[i], places[i] = r->places[i];
    return MPI_Allgatherv_c(s->address, s->count, s->type, r->address, counts, places, r->type, world);
  }
#else
  (void)large;
#endif
  switch (call->collective) {
    case bcast:
      return MPI_Bcast(r->address, r->count, r->type, root, world);
    case gather:
      return MPI_Gather(s->address, s->count, s->type, r->address, r->count, r->type, root, world);
    case scatter:
      return MPI_Scatter(s->address, s->count, s->type, r->address, r->count, r->type, root, world);
    case allgather:
      return MPI_Allgather(s->address, s->count, s->type, r->address, r->count, r->type, world);
    case alltoall:
      return MPI_Alltoall(s->address, s->count, s->type, r->address, r->count, r->type, world);
    case gatherv:
      return MPI_Gatherv(s->address, s->count, s->type, r->address, r->counts, r->places, r->type, root, world);
    case scatterv:
      return MPI_Scatterv(s->address, s->counts, s->places, s->type, r->address, r->count, r->type, root, world);
    case allgatherv:
      return MPI_Allgatherv(s->address, s->count, s->type, r->address, r->counts, r->places, r->type, world);
    default:
      return MPI_Alltoallv(s->address, s->counts, s->places, s->type, r->address, r->counts, r->places, r->type, world);
  }
}

static void run_round(int round, const struct Call *call, unsigned *own_dice) {
  struct Side send = {0}, recv = {0};
  lay_out(&send, call, 1, (enum Shape)roll(own_dice, shapes));
  lay_out(&recv, call, 0, (enum Shape)roll(own_dice, shapes));
  const int in_place = call->in_place && sends(call, rank) && receives(call, rank);
  const int scatters = has_blocks_to_send(call) && !has_blocks_to_receive(call);
  const int input_is_in_recv = in_place && !scatters;

  for (int to = 0; to < size && sends(call, rank); ++to) {
    write_block(input_is_in_recv ? &recv : &send, has_blocks_to_send(call) ? to : rank, call, rank, to);
  }
  publish(&send);
  publish(&recv);
  for (int from = 0; from < size && receives(call, rank) && !(in_place && scatters); ++from) {
    if (sends(call, from)) write_block(&recv, from, call, from, rank);
  }

  if (!sends(call, rank) || input_is_in_recv) make_garbage(&send);
  if (!receives(call, rank) || (in_place && scatters)) make_garbage(&recv);
  if (in_place) (scatters ? &recv : &send)->address = MPI_IN_PLACE;
  CHECK(make_call(call, &send, &recv, roll(own_dice, 2)) == MPI_SUCCESS);
  CHECK(take_witnessed_calls() == !is_known_to_be_empty(call));
  verify_and_free(&send, round, call);
  verify_and_free(&recv, round, call);
}

void check_moves(void) {
  static const int lengths[] = {0, 2, 4, 4, 8, 10, 12, 100, 700};
  unsigned dice = 1, own_dice = 100 + (unsigned)rank;
  for (int round = 0; round < rounds; ++round) {
    struct Call call;
    call.collective = (enum Collective)roll(&dice, collectives);
    call.root = roll(&dice, size);
    call.in_place = roll(&dice, 2) || call.collective == bcast;
    call.length = round % 25 == 0 ? longest_block : lengths[roll(&dice, LENGTH(lengths))];
    call.overlapping =
        roll(&dice, 2) && (call.collective == scatterv || (call.collective == alltoallv && !call.in_place));
    run_round(round, &call, &own_dice);
  }
}

void check_read_only_scatter(void) {
  static const int table[most_ranks] = {10, 11, 12, 13, 14, 15, 16, 17};
  int mine = table[0];
  MPI_Scatter(table, 1, MPI_INT, rank == 0 ? MPI_IN_PLACE : &mine, 1, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(mine == table[rank] && take_witnessed_calls() == 1);
}

/* One element that is too large for MPI_Pack. The root sends one row many times, and rank 1 leaves gaps. */
void check_huge_element(void) {
  enum { row = 1 << 20, rows = 2049 };
  const size_t stride = rank == 0 ? 0 : row + 1;
  unsigned char *memory = calloc((rows - 1) * stride + row + 1, 1);
  CHECK(memory != NULL);
  for (int i = 0; i < row && rank == 0; ++i) memory[i] = (unsigned char)(1 + i % 251);
  MPI_Datatype type;
  MPI_Type_create_hvector(rows, row, (MPI_Aint)stride, MPI_BYTE, &type);
  MPI_Type_commit(&type);
  MPI_Bcast(memory, 1, type, 0, MPI_COMM_WORLD);
  CHECK(take_witnessed_calls() == 129); /* pieces of 16 MiB */
  for (int i = 0; i < row; ++i) CHECK(memory[i] == 1 + i % 251);
  for (size_t i = 0; i < rows; ++i)
    CHECK(memcmp(memory, memory + i * stride, row) == 0 && memory[i * stride + row] == 0);
  MPI_Type_free(&type);
  free(memory);
}
