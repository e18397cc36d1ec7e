/* plain CHECK...: runs the named checks in one job. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

int rank, size;

void fail(const char *file, int line, const char *format, ...) {
  char text[500];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fprintf(stderr, "%s:%d: failed on rank %d: %s\n", file, line, rank, text);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  abort();
}

int roll(unsigned *state, int bound) {
  *state = *state * 1664525U + 1013904223U;
  return (int)((*state >> 12) % (unsigned)bound);
}

static const struct {
  const char *name;
  void (*run)(void);
} checks[] = {
    {"moves", check_moves},
    {"read-only", check_read_only_scatter},
    {"huge", check_huge_element},
    {"types", check_derived_types},
    {"gpu-runtime", check_late_gpu_runtime},
    {"reductions", check_reductions},
    {"pairs", check_pairs},
    {"passed-on", check_reductions_passed_on},
    {"lazy", check_laziness},
    {"eager", check_eagerness},
    {"handles", check_reused_handles},
    {"limit", check_group_limit},
    {"exhausted", check_exhausted_mpi},
    {"inter", check_intercommunicator},
    {"threads", check_threads},
    {"errors", check_errors},
    {"finalize", check_finalize_callback},
    {"only-scan", check_only_scan_is_taken},
    {"mismatch", check_mismatch_is_fatal},
    {"late-rank", check_late_rank},
    {"barrier-then-probe", check_probe_after_barrier},
    {"short-lives", time_short_lives},
};

int main(int argc, char **argv) {
  int level = MPI_THREAD_SINGLE;
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "threads") == 0) level = MPI_THREAD_MULTIPLE;
  }
  int granted = 0;
  MPI_Init_thread(&argc, &argv, level, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  CHECK(granted >= level && size > 1 && size <= most_ranks);
  for (int i = 1; i < argc; ++i) {
    int found = 0;
    while (found < LENGTH(checks) && strcmp(argv[i], checks[found].name) != 0) ++found;
    REQUIRE(found < LENGTH(checks), "there is no check called %s", argv[i]);
    const double start = MPI_Wtime();
    take_witnessed_calls();
    checks[found].run();
    if (rank == 0) printf("%s: done in %.2f s\n", argv[i], MPI_Wtime() - start);
  }
  MPI_Finalize();
  return EXIT_SUCCESS;
}
