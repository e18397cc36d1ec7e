/* plain CHECK...: runs the named checks in one job. The word "multiple" asks for MPI_THREAD_MULTIPLE.
 * "no-world SESSIONS" and "unseen-start" stand alone, and never call MPI_Init. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "checks.h"

int rank, size, is_threaded;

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
    {"pieces", check_broadcast_in_pieces},
    {"types", check_derived_types},
    {"gpu-runtime", check_late_gpu_runtime},
    {"reductions", check_reductions},
    {"pairs", check_pairs},
    {"passed-on", check_reductions_passed_on},
    {"offload", check_offloaded_floats},
    {"sum", check_one_sum},
    {"constructors", check_constructors},
    {"bits", check_repeated_bits},
    {"many", check_many_communicators},
    {"lopsided", check_lopsided_frees},
    {"handles", check_reused_handles},
    {"delete-callback", check_collective_in_delete_callback},
    {"limit", check_group_limit},
    {"exhausted", check_exhausted_mpi},
    {"idup", check_pending_idup},
    {"free-pending", check_free_with_pending_message},
    {"inter", check_intercommunicator},
    {"threads", check_threads},
    {"finalize", check_finalize_callback},
    {"late-setting", check_late_setting},
    {"only-scan", check_only_scan_is_taken},
    {"wide-integers", check_wide_fortran_integers},
    {"errors", check_errors},
    {"tolerated", check_tolerated_calls},
    {"strict", check_strict_refusals},
    {"lone-refusal", check_lone_refusal},
    {"order", check_swapped_communicators},
    {"mismatch", check_mismatch_is_fatal},
    {"late-rank", check_late_rank},
    {"idle-probe", check_late_rank_with_idle_probe},
    {"barrier-then-probe", check_probe_after_barrier},
    {"absent", check_absent_rank},
    {"random", check_random_program},
    {"lives", time_lives},
    {"sessions", check_sessions},
};

int main(int argc, char **argv) {
  if (argc > 2 && strcmp(argv[1], "no-world") == 0) {
    use_sessions(atoi(argv[2]));
    return EXIT_SUCCESS;
  }
  if (argc > 1 && strcmp(argv[1], "unseen-start") == 0) {
    PMPI_Init(&argc, &argv);
    CHECK(!is_taken(MPI_COMM_WORLD));
    return MPI_Finalize();
  }
  for (int i = 1; i < argc; ++i) is_threaded = is_threaded || strcmp(argv[i], "multiple") == 0;
  const int level = is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int granted = 0;
  MPI_Init_thread(&argc, &argv, level, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  CHECK(granted == level && size > 1 && size <= most_ranks);
  for (int i = 1; i < argc; ++i) {
    if (strcmp(argv[i], "multiple") == 0) continue;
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
