/* Wrong programs: which of them run, and what error the others get. */
#include <string.h>

#include "checks.h"

static int handled;
static MPI_Comm handled_comm;

static void note_error(MPI_Comm *comm, int *code, ...) {
  (void)code;
  handled_comm = *comm;
  ++handled;
}

static int fails_with(int expected, int code, MPI_Comm comm) {
  int class = MPI_SUCCESS;
  MPI_Error_class(code, &class);
  const int times = handled;
  handled = 0;
  return class == expected && times == 1 && handled_comm == comm;
}

/* Its group is not the world's, and so may break. */
static MPI_Comm with_handler(void) {
  MPI_Comm comm = split(0, -rank);
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(note_error, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  return comm;
}

void check_errors(void) {
  MPI_Comm comm = with_handler();
  MPI_Comm_set_name(comm, "solver");
  int in[2 * most_ranks] = {0}, out[2 * most_ranks], ones[most_ranks], places[most_ranks];
  for (int i = 0; i < size; ++i) ones[i] = 1, places[i] = i;
  /* An allreduce that repeats this one takes a shorter way. */
  MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, comm);
  CHECK(fails_with(MPI_ERR_BUFFER, MPI_Allreduce(in, NULL, 1, MPI_INT, MPI_SUM, comm), comm));
  CHECK(fails_with(MPI_ERR_COUNT, MPI_Bcast(in, -1, MPI_INT, 0, comm), comm));
  CHECK(fails_with(MPI_ERR_ROOT, MPI_Bcast(in, 1, MPI_INT, size, comm), comm));
  CHECK(fails_with(MPI_ERR_TYPE, MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, comm), comm));
  CHECK(fails_with(MPI_ERR_OP, MPI_Allreduce(in, out, 1, MPI_INT, MPI_MAXLOC, comm), comm));
  CHECK(fails_with(MPI_ERR_COUNT, MPI_Allgather(in, 2, MPI_INT, out, 1, MPI_INT, comm), comm));
  CHECK(fails_with(MPI_ERR_COUNT, MPI_Allgather(in, 1, MPI_SHORT, out, 1, MPI_INT, comm), comm));
  CHECK(fails_with(MPI_ERR_COUNT, MPI_Allgatherv(in, 2, MPI_INT, out, ones, places, MPI_INT, comm), comm));
  CHECK(fails_with(MPI_ERR_BUFFER, MPI_Allreduce(NULL, out, 1, MPI_INT, MPI_SUM, comm), comm));
  CHECK(fails_with(MPI_ERR_BUFFER, MPI_Bcast(NULL, 1, MPI_INT, 0, comm), comm));
  CHECK(fails_with(MPI_ERR_BUFFER, MPI_Allgatherv(in, 1, MPI_INT, NULL, ones, places, MPI_INT, comm), comm));
  CHECK(is_taken(comm) && handled == 0);

  const int code = MPI_Allreduce(in, out, rank == 0 ? 1 : 2, MPI_INT, MPI_SUM, comm);
  CHECK(fails_with(MPI_ERR_NOT_SAME, code, comm));
  MPI_Comm_free(&comm);
  comm = with_handler();
  CHECK(is_taken(comm) && is_taken(MPI_COMM_WORLD));
  const int count = rank == 0 ? 2 : 1;
  CHECK(fails_with(MPI_ERR_NOT_SAME, MPI_Allgather(in, count, MPI_INT, out, count, MPI_INT, comm), comm));
  MPI_Comm_free(&comm);
}

/* A rank's next call must not pair with the one that it had refused. */
void check_lone_refusal(void) {
  MPI_Comm comm = with_handler();
  int in = 1, out = 0;
  if (rank == 0) CHECK(fails_with(MPI_ERR_BUFFER, MPI_Allreduce(NULL, &out, 1, MPI_INT, MPI_SUM, comm), comm));
  CHECK(fails_with(MPI_ERR_NOT_SAME, MPI_Allreduce(&in, &out, 1, MPI_INT, MPI_SUM, comm), comm));
  MPI_Comm_free(&comm);
}

/* Two communicators that share a group are used in different orders. */
void check_swapped_communicators(void) {
  MPI_Comm comms[] = {with_handler(), MPI_COMM_NULL};
  MPI_Comm_dup(comms[0], &comms[1]);
  int value = 1;
  for (int i = 0; i < 2; ++i) MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comms[i]);
  MPI_Comm first = comms[rank == 0];
  CHECK(fails_with(MPI_ERR_NOT_SAME, MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, first), first));
  MPI_Comm_free(&comms[0]);
  MPI_Comm_free(&comms[1]);
}

void check_mismatch_is_fatal(void) {
  int in = 0, out = 0;
  MPI_Allreduce(&in, &out, 1, MPI_INT, rank == 0 ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
}

enum { length = 2 * most_ranks + 1 };

enum Fault { edge, alias, alias_v, room, room_for_all, shifted_sum, same_sum, scatter_over, alltoall_over, faults };

/* Makes a call that MPI forbids. `x` holds 100 * rank + i, and `expected` a copy, which gets the plain meaning. */
static int make_faulty_call(enum Fault fault, int *x, int *expected, MPI_Comm comm) {
  int place = 0, twos[most_ranks], ones[most_ranks], places[most_ranks], mine[2];
  MPI_Comm_rank(comm, &place);
  for (int i = 0; i < size; ++i) twos[i] = 2, ones[i] = 1, places[i] = i;
  const int hundreds = 100 * size * (size - 1) / 2;
  switch (fault) {
    case edge: /* Neighbours share a point, which has one value on both. */
      mine[0] = -place, mine[1] = -place - 1;
      for (int i = 0; i <= size; ++i) expected[i] = -i;
      return MPI_Allgatherv(mine, 2, MPI_INT, x, twos, places, MPI_INT, comm);
    case alias:
    case alias_v:
      for (int i = 0; i < size; ++i) expected[i] = 100 * i;
      return fault == alias ? MPI_Allgather(x, 1, MPI_INT, x, 1, MPI_INT, comm)
                            : MPI_Allgatherv(x, 1, MPI_INT, x, ones, places, MPI_INT, comm);
    case room:
      mine[0] = -place;
      for (int i = 0; i < 2 * size; i += 2) expected[i] = -i / 2;
      return MPI_Allgather(mine, 1, MPI_INT, x, 2, MPI_INT, comm);
    case room_for_all:
      for (int i = 0; i < size; ++i) places[i] = 100 * place + i;
      for (int i = 0; i < 2 * size; i += 2) expected[i] = 50 * i + place;
      return MPI_Alltoall(places, 1, MPI_INT, x, 2, MPI_INT, comm);
    case shifted_sum:
      expected[1] = hundreds, expected[2] = hundreds + size;
      return MPI_Allreduce(x, x + 1, 2, MPI_INT, MPI_SUM, comm);
    case same_sum:
      expected[0] = hundreds;
      return MPI_Allreduce(x, x, 1, MPI_INT, MPI_SUM, comm);
    case scatter_over:
      expected[1] = hundreds + size * place;
      return MPI_Reduce_scatter_block(x, x + 1, 1, MPI_INT, MPI_SUM, comm);
    default:
      for (int i = 0; i < size; ++i) expected[1 + i] = 100 * i + place;
      return MPI_Alltoallv(x, ones, places, MPI_INT, x + 1, ones, places, MPI_INT, comm);
  }
}

static void make_faulty_calls(int are_refused) {
  MPI_Comm comm = with_handler();
  int apart[4] = {0};
  for (int count = 1; count <= 2; ++count) MPI_Allreduce(apart, apart + count, count, MPI_INT, MPI_SUM, comm);
  CHECK(take_witnessed_calls() == 2);
  for (int fault = 0; fault < faults; ++fault) {
    int x[length], before[length], expected[length];
    for (int i = 0; i < length; ++i) x[i] = before[i] = expected[i] = 100 * (size - 1 - rank) + i;
    const int code = make_faulty_call((enum Fault)fault, x, expected, comm);
    const int class = fault == room || fault == room_for_all ? MPI_ERR_COUNT : MPI_ERR_BUFFER;
    REQUIRE(are_refused ? fails_with(class, code, comm) : code == MPI_SUCCESS, "fault %d gave code %d", fault, code);
    REQUIRE(memcmp(x, are_refused ? before : expected, sizeof x) == 0, "fault %d gave wrong numbers", fault);
    CHECK(take_witnessed_calls() == !are_refused);
  }
  CHECK(is_taken(comm));
  MPI_Comm_free(&comm);
}

void check_tolerated_calls(void) {
  make_faulty_calls(0);

  /* Only the root can see these faults. */
  int x[length], ones[most_ranks], places[most_ranks];
  for (int i = 0; i < length; ++i) x[i] = rank == 0 ? 10 + i : -1;
  for (int i = 0; i < size; ++i) ones[i] = 1, places[i] = i;
  MPI_Scatterv(x, ones, places, MPI_INT, x + 1, 1, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(x[1] == 10 + rank);
  MPI_Gather(&rank, 1, MPI_INT, x, 2, MPI_INT, 0, MPI_COMM_WORLD);
  for (int i = 0; i < 2 * size && rank == 0; i += 2) CHECK(x[i] == i / 2 && x[i + 1] == (i == 0 ? 10 : 11 + i));

  /* The other ranks skip an empty call. */
  if (rank == 0) MPI_Bcast(x, 0, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(is_taken(MPI_COMM_WORLD));
}

/* Under COHORT_CHECK. */
void check_strict_refusals(void) { make_faulty_calls(1); }
