/* Jobs whose calls are known, for COHORT_REPORT and COHORT_TRACE. The argument names one of the functions below. */
#define _GNU_SOURCE
#include <cohort_mpi.h>
#include <cohort_pattern.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int skewed_readings;

/* Made-up nodes share a clock, and real ones don't. With TEST_CLOCK_IS_AHEAD, this process's is an hour ahead.
 * NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time) {
  static int (*next)(clockid_t, struct timespec *);
  if (next == NULL) *(void **)&next = dlsym(RTLD_NEXT, "clock_gettime");
  const int status = next(clock, time);
  if (clock != CLOCK_REALTIME || getenv("TEST_CLOCK_IS_AHEAD") == NULL) return status;
  time->tv_sec += 3600;
  ++skewed_readings;
  return status;
}

static void require(cohort_result_t result) {
  if (result == COHORT_SUCCESS) return;
  fprintf(stderr, "observed: %s\n", cohort_last_error());
  exit(EXIT_FAILURE);
}

static cohort_group_t split(const char *tag, int color) {
  cohort_options_t options = COHORT_OPTIONS_INIT;
  options.tag = tag;
  cohort_group_t group = NULL;
  require(cohort_group_split(cohort_world(), color, 0, &options, &group));
  return group;
}

static void sleep_for(long milliseconds) {
  const struct timespec delay = {0, milliseconds * 1000000};
  nanosleep(&delay, NULL);
}

/* Enough calls that the report has to merge them into runs, and one for which rank 1 is late. */
static void run_on_all(cohort_group_t group, int rank) {
  double x[4] = {0}, y[12];
  for (int i = 0; i < 600; ++i) {
    if (i == 100 && rank == 1) sleep_for(600);
    require(cohort_allreduce(x, y, 2, COHORT_FLOAT64, COHORT_SUM, group, NULL));
  }
  cohort_request_t request = NULL;
  require(cohort_gather(x, y, 3, COHORT_FLOAT64, 2, group, &request));
  require(cohort_wait(&request));
  require(cohort_batch_begin(group));
  require(cohort_allreduce(&x[0], &y[0], 1, COHORT_FLOAT64, COHORT_SUM, group, NULL));
  require(cohort_broadcast(&x[1], &y[1], 1, COHORT_FLOAT64, 0, group, NULL));
  require(cohort_batch_end(group, NULL));
}

/* On 3 ranks. */
static void collectives(int rank) {
  cohort_group_t all = split("all", 0);
  cohort_group_t part = split(rank == 0 ? "alone" : "\"\\\n\xc3\xa9\xff", rank != 0);
  cohort_group_t broken = split("broken", 0);
  split("idle", 0);
  run_on_all(all, rank);
  require(cohort_barrier(part, NULL));
  require(cohort_barrier(broken, NULL));
  require(cohort_barrier(cohort_world(), NULL));
  if (rank == 2) require(cohort_group_abort(broken));

  /* Ending a group waits for nobody: rank 1 leaves its groups to MPI's end, and rank 2 ends its own before it sends. */
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank != 1) {
    require(cohort_group_destroy(&all));
    require(cohort_group_destroy(&part));
    require(cohort_group_destroy(&broken));
  }
  if (rank == 2) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
  require(cohort_barrier(cohort_world(), NULL));
}

/* On 4 ranks in a line, of which rank 2 is slow: every other kind of call, on a group each. */
static void stencil(int rank) {
  enum { side = 64, steps = 4 };
  static double cells[side][side + 2];
  const int right = rank < 3 ? rank + 1 : COHORT_NO_RANK, left = rank > 0 ? rank - 1 : COHORT_NO_RANK;
  double x[2] = {1, 2}, y[2];

  cohort_group_t grid = split("grid", 0);
  const size_t shape[2] = {side, 4 * (size_t)side}, width[2] = {0, 1};
  int parts[2] = {1, 4};
  cohort_box_t own;
  cohort_pattern_t halo = NULL;
  require(cohort_decompose(2, shape, parts, rank, grid, &own));
  require(cohort_pattern_from_halo(2, &own, width, width, NULL, 0, grid, &halo));
  for (int step = 0; step < steps; ++step) {
    sleep_for(rank == 2 ? 200 : 60);
    require(cohort_exchange(cells, cells, 1, COHORT_FLOAT64, halo, NULL));
    require(cohort_exact_dot(x, x, y, 2, COHORT_FLOAT64, grid, NULL));
  }
  require(cohort_pattern_destroy(&halo));

  /* Rank 0 waits for rank 1, but only because that waits for rank 2. */
  cohort_group_t chain = split("chain", 0);
  cohort_request_t request = NULL;
  if (rank == 2) sleep_for(600);
  if (rank < 2) require(cohort_recv(y, 2, COHORT_FLOAT64, right, 7, NULL, chain, &request));
  require(cohort_wait_all(&request, 1));
  if (rank == 1 || rank == 2) require(cohort_send(x, 2, COHORT_FLOAT64, left, 7, chain, NULL));

  cohort_group_t planned = split("planned", 0);
  cohort_plan_t plan = NULL;
  require(cohort_batch_begin(planned));
  require(cohort_sendrecv(x, 1, left, y, 1, right, COHORT_FLOAT64, 0, NULL, planned, NULL));
  require(cohort_batch_end_plan(planned, &plan));
  if (rank == 2) sleep_for(600);
  require(cohort_plan_start(plan, &request));
  for (int done = 0; !done;) require(cohort_test(&request, &done));
  require(cohort_plan_start(plan, NULL));
  require(cohort_plan_destroy(&plan));

  require(cohort_barrier(split(NULL, rank % 2), NULL));
}

/* On 1 rank: more calls than a track keeps. */
static void many_calls(void) {
  for (int i = 0; i < 70000; ++i) require(cohort_barrier(cohort_world(), NULL));
}

/* On 1 rank: more names than a process has accounts, after many groups of one name. */
static void many_groups(void) {
  for (int i = 0; i < 1300; ++i) {
    char tag[16];
    snprintf(tag, sizeof tag, "step %d", i < 200 ? 0 : i);
    cohort_group_t group = split(tag, 0);
    for (int call = 0; call < (i < 200 ? 500 : 1); ++call) require(cohort_barrier(group, NULL));
    require(cohort_group_destroy(&group));
  }
}

static void use_once(const char *tag, int color) {
  MPI_Comm comm;
  cohort_options_t options = COHORT_OPTIONS_INIT;
  cohort_group_t group = NULL;
  options.tag = tag;
  MPI_Comm_split(MPI_COMM_WORLD, color, 0, &comm);
  if (comm == MPI_COMM_NULL) return;
  require(cohort_group_from_mpi(comm, &options, &group));
  require(cohort_barrier(group, NULL));
  require(cohort_group_destroy(&group));
  MPI_Comm_free(&comm);
}

/* On 4 ranks, without cohort_init, as under the drop-in. Unless `all_meet`, rank 3 never calls Cohort. */
static void within_mpi(int all_meet) {
  int rank = 0;
  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  for (int round = 0; round < 2; ++round) {
    use_once("row", all_meet || rank < 2 ? rank / 2 : MPI_UNDEFINED);
    use_once("column", all_meet || rank % 2 == 0 ? rank % 2 : MPI_UNDEFINED);
  }
  if (all_meet) use_once("all", 0);
  MPI_Finalize();
}

int main(int argc, char **argv) {
  const char *job = argc > 1 ? argv[1] : "";
  if (strncmp(job, "within_mpi", 10) == 0) {
    within_mpi(strcmp(job, "within_mpi") == 0);
    return EXIT_SUCCESS;
  }
  require(cohort_init(NULL));
  if (strcmp(job, "collectives") == 0) collectives(cohort_rank(cohort_world()));
  if (strcmp(job, "stencil") == 0) stencil(cohort_rank(cohort_world()));
  if (strcmp(job, "barrier") == 0) require(cohort_barrier(cohort_world(), NULL));
  if (skewed_readings != 0) puts("the clock was ahead");
  if (strcmp(job, "many_calls") == 0) many_calls();
  if (strcmp(job, "many_groups") == 0) many_groups();
  return cohort_finalize() != COHORT_SUCCESS;
}
