/* Stands between the drop-in and the library, and counts what passes. */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "checks.h"
#include "support/drop_in.h"

static __thread int calls;
static int made, destroyed;

int take_witnessed_calls(void) {
  const int seen = calls;
  calls = 0;
  return seen;
}

int groups_made(void) { return __atomic_load_n(&made, __ATOMIC_RELAXED); }

int live_groups(void) { return groups_made() - __atomic_load_n(&destroyed, __ATOMIC_RELAXED); }

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define LIST(...) __VA_ARGS__
#define WITNESS(name, parameters, ...)                                                     \
  cohort_result_t name(LIST parameters, cohort_group_t group, cohort_request_t *request) { \
    ++calls;                                                                               \
    return NEXT(name)(__VA_ARGS__, group, request);                                        \
  }
#define BLOCKS const void *s, void *r, size_t n, cohort_dtype_t t
#define LAYOUT const size_t *counts, const size_t *offsets

WITNESS(cohort_broadcast, (BLOCKS, int root), s, r, n, t, root)
WITNESS(cohort_gather, (BLOCKS, int root), s, r, n, t, root)
WITNESS(cohort_scatter, (BLOCKS, int root), s, r, n, t, root)
WITNESS(cohort_allgather, (BLOCKS), s, r, n, t)
WITNESS(cohort_alltoall, (BLOCKS), s, r, n, t)
WITNESS(cohort_reduce, (BLOCKS, cohort_op_t op, int root), s, r, n, t, op, root)
WITNESS(cohort_allreduce, (BLOCKS, cohort_op_t op), s, r, n, t, op)
WITNESS(cohort_scan, (BLOCKS, cohort_op_t op), s, r, n, t, op)
WITNESS(cohort_exscan, (BLOCKS, cohort_op_t op), s, r, n, t, op)
WITNESS(cohort_reduce_scatter, (BLOCKS, cohort_op_t op), s, r, n, t, op)
WITNESS(cohort_reduce_scatterv, (const void *s, void *r, const size_t *counts, cohort_dtype_t t, cohort_op_t op), s, r,
        counts, t, op)
WITNESS(cohort_gatherv, (const void *s, size_t n, void *r, LAYOUT, cohort_dtype_t t, int root), s, n, r, counts,
        offsets, t, root)
WITNESS(cohort_scatterv, (const void *s, LAYOUT, void *r, size_t n, cohort_dtype_t t, int root), s, counts, offsets, r,
        n, t, root)
WITNESS(cohort_allgatherv, (const void *s, size_t n, void *r, LAYOUT, cohort_dtype_t t), s, n, r, counts, offsets, t)
WITNESS(cohort_alltoallv, (const void *s, const size_t *sent, const size_t *from, void *r, LAYOUT, cohort_dtype_t t), s,
        sent, from, r, counts, offsets, t)
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

cohort_result_t cohort_barrier(cohort_group_t group, cohort_request_t *request) {
  ++calls;
  return NEXT(cohort_barrier)(group, request);
}

cohort_result_t cohort_drop_in_make_group(MPI_Comm comm, const cohort_options_t *options, cohort_group_t *group) {
  const cohort_result_t result = NEXT(cohort_drop_in_make_group)(comm, options, group);
  if (result == COHORT_SUCCESS) __atomic_add_fetch(&made, 1, __ATOMIC_RELAXED);
  return result;
}

cohort_result_t cohort_group_destroy(cohort_group_t *group) {
  __atomic_add_fetch(&destroyed, 1, __ATOMIC_RELAXED);
  return NEXT(cohort_group_destroy)(group);
}
