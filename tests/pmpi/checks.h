/* An MPI program that knows nothing of Cohort, except how many of its calls arrived there. */
#ifndef CHECKS_H
#define CHECKS_H

#include <mpi.h>

enum { most_ranks = 8 };
extern int rank, size; /* in the world */

/* Ends the job. */
void fail(const char *file, int line, const char *format, ...) __attribute__((noreturn, format(printf, 3, 4)));
#define REQUIRE(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) REQUIRE(condition, "%s", #condition)
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* This thread's collectives that have reached Cohort since it last asked. */
int take_witnessed_calls(void);
int live_groups(void);

/* The next number below `bound` in the series that `state` stands for. */
int roll(unsigned *state, int bound);

void check_moves(void);
void check_read_only_scatter(void);
void check_huge_element(void);
void check_derived_types(void);
void check_late_gpu_runtime(void);
void check_reductions(void);
void check_pairs(void);
void check_reductions_passed_on(void);
void check_laziness(void);
void check_eagerness(void);
void check_reused_handles(void);
void check_group_limit(void);
void check_exhausted_mpi(void);
void check_intercommunicator(void);
void check_threads(void);
void check_errors(void);
void check_finalize_callback(void);
void check_only_scan_is_taken(void);
void check_mismatch_is_fatal(void);
void check_late_rank(void);
void check_probe_after_barrier(void);
void time_short_lives(void);

#endif
