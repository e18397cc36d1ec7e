/* An MPI program that knows nothing of Cohort, except how many of its calls arrived there. */
#ifndef CHECKS_H
#define CHECKS_H

#include <mpi.h>

enum { most_ranks = 8 };
extern int rank, size;  /* in the world */
extern int is_threaded; /* the level is MPI_THREAD_MULTIPLE */

/* Ends the job. */
void fail(const char *file, int line, const char *format, ...) __attribute__((noreturn, format(printf, 3, 4)));
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) REQUIRE(condition, "%s", #condition)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* This thread's collectives that have reached Cohort since it last asked. */
int take_witnessed_calls(void);
int live_groups(void);
int groups_made(void);

MPI_Comm split(int color, int key); /* of the world */
/* Makes one call, checks its result, and says whether Cohort ran it. */
int is_taken(MPI_Comm comm);

/* The next number below `bound` in the series that `state` stands for. */
int roll(unsigned *state, int bound);

void check_moves(void);
void check_read_only_scatter(void);
void check_huge_element(void);
void check_broadcast_in_pieces(void);
void check_derived_types(void);
void check_late_gpu_runtime(void);
void check_reductions(void);
void check_pairs(void);
void check_reductions_passed_on(void);
void check_offloaded_floats(void);
void check_one_sum(void);
void check_constructors(void);
void check_repeated_bits(void);
void check_many_communicators(void);
void check_lopsided_frees(void);
void check_reused_handles(void);
void check_collective_in_delete_callback(void);
void check_group_limit(void);
void check_exhausted_mpi(void);
void check_pending_idup(void);
void check_free_with_pending_message(void);
void check_intercommunicator(void);
void check_threads(void);
void check_finalize_callback(void);
void check_late_setting(void);
void check_only_scan_is_taken(void);
void check_wide_fortran_integers(void);
void check_errors(void);
void check_tolerated_calls(void);
void check_strict_refusals(void);
void check_lone_refusal(void);
void check_swapped_communicators(void);
void check_mismatch_is_fatal(void);
void check_late_rank(void);
void check_late_rank_with_idle_probe(void);
void check_probe_after_barrier(void);
void check_absent_rank(void);
void check_random_program(void);
void time_lives(void);
void check_sessions(void);

/* So many of MPI 4's sessions, one after the other. */
void use_sessions(int count);

#endif
