/* A seeded MPI program that mixes blocking collectives with messages, nonblocking collectives, new communicators,
 * one-sided calls and late ranks. It runs twice, by the MPI_ names and by the PMPI_ names, and each step must leave the
 * same data. The second run is apart, since the MPI's own collectives would move what the drop-in's had left stuck. */
#define _POSIX_C_SOURCE 199309L
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "checks.h"

enum { steps = 600, slots = 5, longest = 20000, room = 2 * longest * most_ranks };

static int is_oracle;
#define CALL(name) (is_oracle ? PMPI_##name : MPI_##name)

static struct {
  unsigned dice, own_dice; /* the first is in step on all ranks */
  uint64_t digest;
  MPI_Comm comms[slots];
  MPI_Win window;
  int *exposed;
  MPI_Request message[2]; /* a wildcard receive, and a send */
  int has_message, message_length;
  MPI_Request background; /* an MPI_Iallreduce or an MPI_Comm_idup */
  MPI_Comm duplicate;
  int background_sum, duplicate_slot;
} state;
static int in[room], out[room], sent[longest], received[longest];
static MPI_Datatype spaced; /* an int and a gap */

static void note(const int *numbers, int count) {
  for (int i = 0; i < count; ++i) state.digest = state.digest * 1000003 + (unsigned)numbers[i];
}

static int random_length(void) {
  static const int lengths[] = {0, 1, 1, 2, 2, 5, 64, 1000, longest};
  return lengths[roll(&state.dice, LENGTH(lengths))];
}

static void move(int kind, int length, int root, const int *counts, const int *places, MPI_Comm comm) {
  MPI_Datatype from = roll(&state.own_dice, 3) == 0 ? spaced : MPI_INT;
  MPI_Datatype to = roll(&state.own_dice, 3) == 0 ? spaced : MPI_INT;
  int place = 0, ranks = 0, pairs[most_ranks];
  MPI_Comm_rank(comm, &place);
  MPI_Comm_size(comm, &ranks);
  for (int i = 0; i < ranks; ++i) pairs[i] = counts[(i + place) % ranks];
  if (kind == 0) CALL(Bcast)(place == root ? in : out, length, to, root, comm);
  if (kind == 1) CALL(Gather)(in, length, from, out, length, to, root, comm);
  if (kind == 2) CALL(Scatter)(in, length, from, out, length, to, root, comm);
  if (kind == 3) CALL(Allgather)(in, length, from, out, length, to, comm);
  if (kind == 4) CALL(Alltoall)(in, length, from, out, length, to, comm);
  if (kind == 5) CALL(Gatherv)(in, counts[place], from, out, counts, places, to, root, comm);
  if (kind == 6) CALL(Scatterv)(in, counts, places, from, out, counts[place], to, root, comm);
  if (kind == 7) CALL(Allgatherv)(in, counts[place], from, out, counts, places, to, comm);
  if (kind == 8) CALL(Alltoallv)(in, pairs, places, from, out, pairs, places, to, comm);
}

static void reduce(int kind, int length, int root, const int *counts, MPI_Op op, MPI_Comm comm) {
  int place = 0;
  MPI_Comm_rank(comm, &place);
  if (kind == 0) CALL(Allreduce)(in, out, length, MPI_INT, op, comm);
  if (kind == 1) CALL(Allreduce)(MPI_IN_PLACE, out, length, MPI_INT, op, comm);
  if (kind == 2) CALL(Reduce)(in, place == root ? out : NULL, length, MPI_INT, op, root, comm);
  if (kind == 3) CALL(Scan)(in, out, length, MPI_INT, op, comm);
  if (kind == 4) CALL(Exscan)(in, out, length, MPI_INT, op, comm);
  if (kind == 4 && place == 0) memset(out, 0, sizeof(int) * (size_t)length); /* It is not defined. */
  if (kind == 5) CALL(Reduce_scatter_block)(in, out, length, MPI_INT, op, comm);
  if (kind == 6) CALL(Reduce_scatter)(in, out, counts, MPI_INT, op, comm);
  if (kind == 7) CALL(Barrier)(comm);
}

static void run_collective(MPI_Comm comm) {
  const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_BXOR};
  int ranks = 0, counts[most_ranks], places[most_ranks];
  MPI_Comm_size(comm, &ranks);
  const int length = random_length(), root = roll(&state.dice, most_ranks) % ranks, used = 2 * length * ranks;
  for (int i = 0; i < most_ranks; ++i)
    counts[i] = length * roll(&state.dice, 3) / 2, places[i] = (ranks - 1 - i) * length;
  for (int i = 0; i < used; ++i) in[i] = roll(&state.own_dice, 1000), out[i] = -in[i];
  const int kind = roll(&state.dice, 17), op = roll(&state.dice, LENGTH(ops));
  kind < 9 ? move(kind, length, root, counts, places, comm) : reduce(kind - 9, length, root, counts, ops[op], comm);
  note(in, used);
  note(out, used);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the requests end in later steps */
static void finish_message(void) {
  if (!state.has_message) return;
  MPI_Status statuses[2];
  MPI_Waitall(2, state.message, statuses);
  note(&statuses[0].MPI_TAG, 1);
  note(received, state.message_length);
  state.has_message = 0;
}

/* Around a ring. A blocking send may end only while its receiver waits in a later collective. */
static void start_message(MPI_Comm comm) {
  finish_message();
  int place = 0, ranks = 0;
  MPI_Comm_rank(comm, &place);
  MPI_Comm_size(comm, &ranks);
  const int length = state.message_length = random_length(), tag = roll(&state.dice, 100), to = (place + 1) % ranks;
  for (int i = 0; i < length; ++i) sent[i] = roll(&state.own_dice, 1000);
  MPI_Irecv(received, length, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &state.message[0]);
  state.message[1] = MPI_REQUEST_NULL;
  roll(&state.own_dice, 2) ? MPI_Ssend(sent, length, MPI_INT, to, tag, comm)
                           : MPI_Isend(sent, length, MPI_INT, to, tag, comm, &state.message[1]);
  state.has_message = 1;
}

static void replace(int slot, MPI_Comm comm) {
  MPI_Comm_free(&state.comms[slot]);
  state.comms[slot] = comm;
}

static void finish_background(void) {
  MPI_Wait(&state.background, MPI_STATUS_IGNORE);
  note(&state.background_sum, 1);
  if (state.duplicate_slot >= 0) replace(state.duplicate_slot, state.duplicate);
  state.duplicate_slot = -1;
}

/* One at a time, and beside no other constructor, since Open MPI 4 can hang by itself otherwise. */
static void start_background(int slot) {
  finish_background();
  if (roll(&state.dice, 2)) {
    state.background_sum = roll(&state.own_dice, 1000);
    MPI_Iallreduce(MPI_IN_PLACE, &state.background_sum, 1, MPI_INT, MPI_SUM, state.comms[slot], &state.background);
  } else {
    state.duplicate_slot = roll(&state.dice, slots);
    CALL(Comm_idup)(state.comms[slot], &state.duplicate, &state.background);
  }
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void make_communicator(int slot) {
  finish_background();
  MPI_Comm made, parent = roll(&state.dice, 2) ? MPI_COMM_WORLD : state.comms[slot];
  const int colors = 1 + roll(&state.dice, 3) / 2, color = roll(&state.own_dice, colors),
            key = roll(&state.own_dice, 4);
  roll(&state.dice, 3) == 0 ? CALL(Comm_dup)(parent, &made) : CALL(Comm_split)(parent, color, key, &made);
  replace(roll(&state.dice, slots), made);
}

/* The target may already wait in a collective. */
static void add_remotely(void) {
  const int target = roll(&state.own_dice, size), term = roll(&state.own_dice, 1000);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, state.window);
  MPI_Accumulate(&term, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, state.window);
  MPI_Win_unlock(target, state.window);
}

static void read_window(void) {
  CALL(Barrier)(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, state.window);
  note(state.exposed, 1);
  MPI_Win_unlock(rank, state.window);
  CALL(Barrier)(MPI_COMM_WORLD);
}

static void take_step(void) {
  const struct timespec delay = {0, 500000};
  if (roll(&state.own_dice, 20) == 0) nanosleep(&delay, NULL);
  const int slot = roll(&state.dice, slots), choice = roll(&state.dice, 40);
  if (choice < 27) run_collective(state.comms[slot]);
  if (choice >= 27 && choice < 30) start_message(state.comms[slot]);
  if (choice >= 30 && choice < 33) start_background(slot);
  if (choice >= 33 && choice < 35) make_communicator(slot);
  if (choice >= 35 && choice < 38) add_remotely();
  if (choice == 38) read_window();
  if (choice == 39) finish_message(), finish_background();
}

static void run_program(unsigned seed, uint64_t digests[steps + 1]) {
  memset(&state, 0, sizeof state);
  state.dice = seed;
  state.own_dice = seed * most_ranks + 1 + (unsigned)rank;
  state.background = MPI_REQUEST_NULL;
  state.duplicate_slot = -1;
  for (int slot = 0; slot < slots; ++slot) CALL(Comm_dup)(MPI_COMM_WORLD, &state.comms[slot]);
  MPI_Win_allocate(16, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, (void *)&state.exposed, &state.window);
  *state.exposed = 0;
  read_window();
  for (int step = 0; step < steps; ++step) {
    take_step();
    digests[step] = state.digest;
  }
  finish_message();
  finish_background();
  read_window();
  digests[steps] = state.digest;
  MPI_Win_free(&state.window);
  for (int slot = 0; slot < slots; ++slot) MPI_Comm_free(&state.comms[slot]);
}

static unsigned setting(const char *name, unsigned otherwise) {
  const char *text = getenv(name);
  return text != NULL ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

void check_random_program(void) {
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
  MPI_Type_commit(&spaced);
  for (unsigned round = 0; round < setting("TEST_ROUNDS", 2); ++round) {
    const unsigned seed = setting("TEST_SEED", 1) + round;
    uint64_t seen[steps + 1], expected[steps + 1];
    is_oracle = 0;
    run_program(seed, seen);
    REQUIRE(take_witnessed_calls() > steps / 10, "seed %u: Cohort took few calls", seed);
    is_oracle = 1;
    run_program(seed, expected);
    CHECK(take_witnessed_calls() == 0);
    for (int step = 0; step <= steps; ++step)
      REQUIRE(seen[step] == expected[step], "seed %u: step %d differs", seed, step);
  }
  MPI_Type_free(&spaced);
}
