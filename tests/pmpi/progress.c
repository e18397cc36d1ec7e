/* A collective that ends at once must still move the program's own transfers, as the MPI's collective would. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

#include "checks.h"

enum { count = 1 << 17, most_steps = 1000 };

static void work(void) {
  const struct timespec time = {0, 3000000};
  nanosleep(&time, NULL);
}

/* Steps until the other ranks have finished their requests. Rank 0 comes last to every collective, and makes no other
 * call. */
static void step_until_finished(MPI_Request *request, const char *what) {
  int steps = 0;
  take_witnessed_calls();
  for (int all = 0; !all; ++steps) {
    REQUIRE(steps < most_steps, "the late rank's %s does not move", what);
    int mine = 1;
    if (rank == 0) work();
    if (rank != 0) MPI_Test(request, &mine, MPI_STATUS_IGNORE);
    MPI_Allreduce(&mine, &all, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  }
  CHECK(take_witnessed_calls() == steps);
  MPI_Wait(request, MPI_STATUS_IGNORE);
}

static int *numbers(int first) {
  int *values = malloc(sizeof *values * 2 * count);
  CHECK(values != NULL);
  for (int i = 0; i < 2 * count; ++i) values[i] = first + i;
  return values;
}

/* The receiver can't fetch data with gaps by itself. */
static void send_late(int buffered) {
  MPI_Datatype strided;
  MPI_Type_vector(count, 1, 2, MPI_INT, &strided);
  MPI_Type_commit(&strided);
  int room = count * (int)sizeof(int) + MPI_BSEND_OVERHEAD;
  void *attached = malloc((size_t)room);
  MPI_Buffer_attach(attached, room);
  int *values = numbers(rank);

  MPI_Request request = MPI_REQUEST_NULL;
  if (rank == 0 && buffered) MPI_Bsend(values, 1, strided, 1, 0, MPI_COMM_WORLD);
  if (rank == 0 && !buffered) MPI_Isend(values, 1, strided, 1, 0, MPI_COMM_WORLD, &request);
  if (rank == 1) MPI_Irecv(values, 1, strided, 0, 0, MPI_COMM_WORLD, &request);
  step_until_finished(&request, buffered ? "MPI_Bsend" : "MPI_Isend");
  if (rank == 1) CHECK(values[2 * count - 2] == 2 * count - 2 && values[2 * count - 1] == 2 * count);

  MPI_Buffer_detach(&attached, &room);
  MPI_Type_free(&strided);
  free(attached);
  free(values);
}

static void reduce_late(void) {
  int *values = numbers(rank);
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  step_until_finished(&request, "MPI_Iallreduce");
  CHECK(values[0] == size - 1 && values[count - 1] == size + count - 2);
  free(values);
}

void check_late_rank(void) {
  send_late(0);
  send_late(1);
  reduce_late();
}

static int probes_are_idle;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int PMPI_Iprobe(int source, int tag, MPI_Comm comm, int *found, MPI_Status *status) {
  *found = 0;
  if (probes_are_idle) return MPI_SUCCESS;
  return ((__typeof__(&PMPI_Iprobe))dlsym(RTLD_NEXT, "PMPI_Iprobe"))(source, tag, comm, found, status);
}

/* Simulates Open MPI over PSM2, whose probe drives no progress. */
void check_late_rank_with_idle_probe(void) {
  probes_are_idle = 1;
  check_late_rank();
  probes_are_idle = 0;
}

/* Rank 1 keeps the others waiting. A report that is due after half a second takes two to give up on a silent rank. */
void check_absent_rank(void) {
  const struct timespec time = {5, 0};
  if (rank == 1) nanosleep(&time, NULL);
  check_one_sum();
}

/* MPI doesn't promise that one probe after a barrier finds a message sent before it, but programs count on that. */
void check_probe_after_barrier(void) {
  enum { rounds = 50 };
  for (int round = 0; round < rounds; ++round) {
    if (rank == round % 2) work();
    if (rank == 0) MPI_Send(&round, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 1) continue;
    int found = 0, value = -1;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    REQUIRE(found, "the message of round %d was not there after the barrier", round);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(value == round);
  }
  CHECK(take_witnessed_calls() == rounds);
}
