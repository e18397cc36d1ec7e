/* Which communicators get groups, and when those are shared, used again and destroyed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "checks.h"

enum { most_groups = 64, most_idle_groups = 8 };

MPI_Comm split(int color, int key) {
  MPI_Comm comm;
  MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
  return comm;
}

int is_taken(MPI_Comm comm) {
  int place = 0, below = 0;
  MPI_Comm_rank(comm, &place);
  take_witnessed_calls();
  MPI_Scan(&place, &below, 1, MPI_INT, MPI_SUM, comm);
  CHECK(below == place * (place + 1) / 2);
  return take_witnessed_calls();
}

static void use_and_free(MPI_Comm *comm) {
  CHECK(is_taken(*comm));
  MPI_Comm_free(comm);
}

/* On a duplicate, as libraries do it. It also runs on a rank that lacks the drop-in. */
void check_one_sum(void) {
  MPI_Comm comm;
  const int mine = 1000;
  int total = 0;
  MPI_Allreduce(&mine, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(total == 1000 * size);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Allreduce(&mine, &total, 1, MPI_INT, MPI_SUM, comm);
  CHECK(total == 1000 * size);
  MPI_Comm_free(&comm);
}

static void use_topologies(void) {
  MPI_Comm world = MPI_COMM_WORLD, comm, grid;
  const int sizes[] = {size, 1}, periods[] = {1, 0}, remaining[] = {1, 0};
  MPI_Cart_create(world, 2, sizes, periods, 1, &grid);
  MPI_Cart_sub(grid, remaining, &comm);
  use_and_free(&grid);
  use_and_free(&comm);

  int index[most_ranks], edges[most_ranks];
  for (int i = 0; i < size; ++i) index[i] = i + 1, edges[i] = (i + 1) % size;
  MPI_Graph_create(world, size, index, edges, 0, &comm);
  use_and_free(&comm);
  const int one = 1, left = (rank + size - 1) % size;
  MPI_Dist_graph_create(world, 1, &rank, &one, &edges[rank], &one, MPI_INFO_NULL, 0, &comm);
  use_and_free(&comm);
  MPI_Dist_graph_create_adjacent(world, 1, &left, &one, 1, &edges[rank], &one, MPI_INFO_NULL, 0, &comm);
  use_and_free(&comm);
}

void check_constructors(void) {
  MPI_Comm world = MPI_COMM_WORLD, comm;
  CHECK(is_taken(world) && !is_taken(MPI_COMM_SELF));
  MPI_Comm_dup(world, &comm);
  use_and_free(&comm);
  MPI_Comm_dup_with_info(world, MPI_INFO_NULL, &comm);
  use_and_free(&comm);
  MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
  use_and_free(&comm);
  use_topologies();

  const int ends[] = {size - 1, 0};
  MPI_Group all, pair;
  MPI_Comm_group(world, &all);
  MPI_Group_incl(all, 2, ends, &pair);
  MPI_Comm_create(world, pair, &comm);
  if (comm != MPI_COMM_NULL) {
    use_and_free(&comm);
    MPI_Comm_create_group(world, pair, 5, &comm);
    use_and_free(&comm);
  }
  /* Open MPI 4 has just run the world's copy callbacks, and on two ranks only. */
  MPI_Comm_dup(world, &comm);
  use_and_free(&comm);
  MPI_Group_free(&pair);
  MPI_Group_free(&all);

  /* What the drop-in didn't see made might reach beyond the world, and so might its children. */
  MPI_Comm unseen;
  PMPI_Comm_split(world, 0, rank, &unseen);
  MPI_Comm_dup(unseen, &comm);
  CHECK(!is_taken(unseen) && !is_taken(comm));
  MPI_Comm_free(&comm);
  MPI_Comm_free(&unseen);
}

/* A restarted run makes at its first call what the whole run made at a later one. */
void check_repeated_bits(void) {
  enum { count = 1 << 17 };
  static double mine[count], first[count], later[count];
  unsigned dice = (unsigned)rank;
  for (int i = 0; i < count; ++i) mine[i] = 1.0 / (1 + roll(&dice, 1000));
  MPI_Comm comm = split(0, -rank);
  for (int call = 0; call < 20; ++call) {
    MPI_Allreduce(mine, call == 0 ? first : later, count, MPI_DOUBLE, MPI_SUM, comm);
    CHECK(take_witnessed_calls() == 1);
    for (int i = 0; i < count && call > 0; ++i) CHECK(first[i] == later[i]);
  }
  MPI_Comm_free(&comm);
}

void check_many_communicators(void) {
#ifdef OPEN_MPI
  enum { count = 3000 };
#else
  enum { count = 1800 }; /* MPICH has 2,046. */
#endif
  static MPI_Comm held[count];
  const int before = groups_made();
  for (int i = 0; i < count; ++i) MPI_Comm_dup(MPI_COMM_WORLD, &held[i]);
  for (int i = 0; i < count; ++i) CHECK(is_taken(held[i]) == (!is_threaded || i < most_groups - 1));
  CHECK(is_threaded ? live_groups() <= most_groups + most_idle_groups : groups_made() == before);
  for (int i = 0; i < count; ++i) MPI_Comm_free(&held[i]);
  held[0] = split(0, -rank);
  use_and_free(&held[0]);
  CHECK(live_groups() <= 2 + most_idle_groups);
}

/* Under MPI_THREAD_MULTIPLE, on 4 ranks. Rank 0 frees each communicator at once, and its partner only at the end. */
void check_lopsided_frees(void) {
  enum { each = 60 };
  MPI_Comm held[each];
  int taken = 0;
  for (int partner = 1; partner < size; ++partner) {
    for (int i = 0; i < each; ++i) {
      MPI_Comm pair = split(rank == 0 || rank == partner ? 0 : MPI_UNDEFINED, rank);
      if (pair != MPI_COMM_NULL) taken += is_taken(pair);
      if (rank == partner) held[i] = pair;
      if (rank == 0) MPI_Comm_free(&pair);
    }
  }
  CHECK(rank != 0 || (taken >= 160 && taken <= 160 + 2 + most_idle_groups));
  for (int i = 0; i < each && rank != 0; ++i) MPI_Comm_free(&held[i]);
}

/* A handle stands for the other order of ranks each time, and each order keeps its group. */
void check_reused_handles(void) {
  const int before = groups_made();
  for (int round = 0; round < 20; ++round) {
    MPI_Comm comm = split(0, round % 2 == 0 ? rank : -rank);
    use_and_free(&comm);
  }
  CHECK(groups_made() - before <= 2);
}

static int meet_once_more(MPI_Comm comm, int key, void *value, void *state) {
  (void)key, (void)value, (void)state;
  return MPI_Barrier(comm);
}

/* A copied attribute is older than the drop-in's, so its callback runs when the drop-in has forgotten the duplicate. */
void check_collective_in_delete_callback(void) {
  MPI_Comm parent, comm;
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, meet_once_more, &key, NULL);
  MPI_Comm_dup(MPI_COMM_WORLD, &parent);
  MPI_Comm_set_attr(parent, key, NULL);
  for (int round = 0; round < 10; ++round) {
    MPI_Comm_dup(parent, &comm);
    use_and_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    use_and_free(&comm);
    comm = split(0, -rank);
    use_and_free(&comm);
  }
  MPI_Comm_free(&parent);
  MPI_Comm_free_keyval(&key);
}

/* Under MPI_THREAD_MULTIPLE. Only ranks 0 and 1 reach the limit, and later drop a group that the others keep. */
void check_group_limit(void) {
  MPI_Comm all = split(0, -rank), pair = split(rank < 2 ? 0 : MPI_UNDEFINED, rank);
  use_and_free(&all);
  MPI_Comm held[most_groups - 2];
  for (int i = 0; i < LENGTH(held) && rank < 2; ++i) {
    MPI_Comm_dup(pair, &held[i]);
    CHECK(is_taken(held[i]));
  }
  MPI_Comm late = split(0, rank);
  CHECK(!is_taken(late));
  for (int i = 0; i < LENGTH(held) && rank < 2; ++i) MPI_Comm_free(&held[i]);
  if (rank < 2) MPI_Comm_dup(pair, &held[0]), use_and_free(&held[0]), MPI_Comm_free(&pair);

  const int before = groups_made();
  for (int round = 0; round < 3; ++round) {
    all = split(0, -rank);
    use_and_free(&all);
  }
  CHECK(groups_made() == before + 1 && !is_taken(late));
  MPI_Comm_free(&late);
}

/* For an MPI with few communicators, all of which the program uses. The last needs a group of its own. */
void check_exhausted_mpi(void) {
  enum { most = 5000 };
  static MPI_Comm all[most];
  all[0] = split(0, rank);
  MPI_Comm_set_errhandler(all[0], MPI_ERRORS_RETURN);
  int made = 1;
  while (made < most && MPI_Comm_dup(all[0], &all[made]) == MPI_SUCCESS) ++made;
  CHECK(made > 2000 && made < most && is_taken(all[made - 1]));
  MPI_Comm_free(&all[made - 1]);
  all[made - 1] = split(0, -rank);
  CHECK(!is_taken(all[made - 1]));
  while (made > 0) MPI_Comm_free(&all[--made]);
}

static void finish_idup(MPI_Comm *copy, MPI_Request *request) {
  MPI_Wait(request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it doesn't know idup */
  CHECK(is_taken(*copy) == !is_threaded);
  MPI_Comm_free(copy);
}

void check_pending_idup(void) {
  MPI_Comm copy, other;
  MPI_Request request;
  MPI_Comm_dup(MPI_COMM_WORLD, &other);
  MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  CHECK(is_taken(MPI_COMM_WORLD));
  finish_idup(&copy, &request);

  if (rank == 0) MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  CHECK(is_taken(other));
  if (rank != 0) MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  finish_idup(&copy, &request);

  /* The other ranks start theirs only once a communicator has been made, in an order that has no group yet. */
  MPI_Comm rotated;
  if (rank == 0) MPI_Comm_idup(other, &copy, &request);
  MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + 1) % size, &rotated);
  is_taken(rotated);
  if (rank != 0) MPI_Comm_idup(other, &copy, &request);
  finish_idup(&copy, &request);
  MPI_Comm_free(&rotated);
  rotated = split(0, (rank + 1) % size);
  use_and_free(&rotated);
  MPI_Comm_free(&other);
}

/* MPICH then calls the attribute's callback from within MPI_Wait. */
void check_free_with_pending_message(void) {
  static int numbers[1 << 18];
  MPI_Comm comm = split(0, -rank);
  CHECK(is_taken(comm));
  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == size - 1) MPI_Issend(numbers, LENGTH(numbers), MPI_INT, 1, 0, comm, &request);
  if (rank == size - 2) MPI_Irecv(numbers, LENGTH(numbers), MPI_INT, 0, 0, comm, &request);
  MPI_Comm_free(&comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(is_taken(MPI_COMM_WORLD));
}

void check_intercommunicator(void) {
  MPI_Comm side = split(rank == 0, rank), inter, merged;
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 0, &inter);
  int theirs = 0;
  const int mine = rank + 1;
  MPI_Allreduce(&mine, &theirs, 1, MPI_INT, MPI_SUM, inter);
  CHECK(theirs == (rank == 0 ? size * (size + 1) / 2 - 1 : 1) && take_witnessed_calls() == 0);
  MPI_Intercomm_merge(inter, rank == 0, &merged);
  use_and_free(&merged);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

void use_sessions(int count) {
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
  for (int round = 0; round < count; ++round) {
    MPI_Session session;
    MPI_Group all;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
    MPI_Comm_create_from_group(all, round == 0 ? "first" : "second", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CHECK(!is_taken(comm));
    MPI_Comm_free(&comm);
    MPI_Group_free(&all);
    MPI_Session_finalize(&session);
  }
#else
  (void)count;
  puts("SKIP: this MPI has no sessions");
#endif
}

void check_sessions(void) { use_sessions(2); }

/* Freed handles and groups pass from one thread to another. */
static void *use_communicators(void *parent) {
  for (int round = 0; round < 6; ++round) {
    MPI_Comm comm;
    MPI_Comm_dup(*(MPI_Comm *)parent, &comm);
    for (int i = 0; i < 20; ++i) CHECK(is_taken(comm));
    MPI_Comm_free(&comm);
  }
  return NULL;
}

void check_threads(void) {
  MPI_Comm parents[] = {split(0, rank), split(0, rank), split(0, -rank)};
  pthread_t threads[LENGTH(parents)];
  for (int i = 0; i < LENGTH(parents); ++i)
    CHECK(pthread_create(&threads[i], NULL, use_communicators, &parents[i]) == 0);
  for (int i = 0; i < LENGTH(parents); ++i) pthread_join(threads[i], NULL);
  for (int i = 0; i < LENGTH(parents); ++i) MPI_Comm_free(&parents[i]);
}

static int reduce_at_the_end(MPI_Comm comm, int key, void *value, void *state) {
  (void)comm, (void)key, (void)value, (void)state;
  CHECK(is_taken(MPI_COMM_WORLD));
  if (rank == 0) printf("reduced within MPI_Finalize\n");
  return MPI_SUCCESS;
}

/* The callback is older than a group on rank 0, and newer elsewhere. */
void check_finalize_callback(void) {
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, reduce_at_the_end, &key, NULL);
  if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm comm = split(0, -rank);
  use_and_free(&comm);
  if (rank != 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
  MPI_Comm_free_keyval(&key);
}

void check_late_setting(void) {
  if (rank == 0) setenv("COHORT_TIMEOUT", "soon", 1);
  const int before = groups_made();
  MPI_Comm comm = split(0, -rank);
  use_and_free(&comm);
  CHECK(groups_made() == before + 1);
}

/* Where the settings leave allreduce and barrier to the MPI. */
void check_only_scan_is_taken(void) {
  for (int round = 0; round < 2; ++round) {
    int total = 1;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(total == size && take_witnessed_calls() == 0);
    CHECK(is_taken(MPI_COMM_WORLD));
  }
}

/* tool.c stands for a Fortran binding with integers of 64 bits. This ends the program. */
void check_wide_fortran_integers(void) {
  int64_t error = -1;
  void (*finalize)(int64_t *) = (void (*)(int64_t *))dlsym(RTLD_DEFAULT, "mpi_finalize_");
  finalize(&error);
  exit(error == MPI_SUCCESS ? EXIT_SUCCESS : EXIT_FAILURE);
}
