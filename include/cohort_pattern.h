/* Patterns: halos, ghost cells, transposes and migration, in one call each. See cohort-patterns(7). cohort.h includes
 * this header.
 *
 * An item is a place in an array, such as a cell, a node or a particle; offsets and strides count items. Every rank
 * names the items that it has and those that it wants, and the pattern records who sends what. It holds no buffer and
 * no type, so it serves any arrays of that layout, on the host or on a GPU. */
#ifndef COHORT_PATTERN_H
#define COHORT_PATTERN_H

#include "cohort.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cohort_pattern *cohort_pattern_t;

#define COHORT_PATTERN_GAPS 1U   /* allows wanted items that nobody has; their places are not touched */
#define COHORT_PATTERN_SHARED 2U /* allows an item in several places; its owner is the lowest rank's first */
#define COHORT_PATTERN_FACES 4U  /* a halo without edges and corners */

#define COHORT_BOX_AXES 8

/* A block of a global grid, and its place in this rank's array. Extents may be zero. This struct will not grow. */
typedef struct {
  int64_t start[COHORT_BOX_AXES]; /* global coordinates */
  size_t shape[COHORT_BOX_AXES];
  ptrdiff_t strides[COHORT_BOX_AXES]; /* all zero means dense, with the last axis fastest */
  size_t offset;                      /* of the item at `start` */
} cohort_box_t;

/* The block of `rank` when a grid is cut into parts[a] pieces along each axis a. Zeros in `parts` are filled in. Sends
 * nothing, and gives the same answer on every rank. */
COHORT_API cohort_result_t cohort_decompose(int axes, const size_t *shape, int *parts, int rank, cohort_group_t group,
                                            cohort_box_t *box);

/* ---- Making a pattern is collective, and fails on all ranks or on none. The arguments lie on the host. ---- */

/* Items are named by coordinates, which wrap along each axis whose period is not zero. `periods` may be NULL. */
COHORT_API cohort_result_t cohort_pattern_from_boxes(int axes, const cohort_box_t *has, size_t has_count,
                                                     const cohort_box_t *wants, size_t wants_count,
                                                     const size_t *periods, unsigned flags, cohort_group_t group,
                                                     cohort_pattern_t *pattern);
/* The rank has `own`, and wants the layers around it in the same array. With zero strides that array is dense and
 * begins with the layers. */
COHORT_API cohort_result_t cohort_pattern_from_halo(int axes, const cohort_box_t *own, const size_t *before,
                                                    const size_t *after, const size_t *periods, unsigned flags,
                                                    cohort_group_t group, cohort_pattern_t *pattern);
/* Items are named by ids, and a place with a negative id is skipped. If `has` is NULL on all ranks, their items are
 * numbered from 0 in rank order. */
COHORT_API cohort_result_t cohort_pattern_from_ids(const int64_t *has, size_t has_count, const int64_t *wants,
                                                   size_t wants_count, unsigned flags, cohort_group_t group,
                                                   cohort_pattern_t *pattern);
/* The next lengths[i] items, or one if `lengths` is NULL, go to rank to[i]; COHORT_NO_RANK skips them. *arriving is how
 * many items come to this rank. They are ordered by sender, and then as the sender had them. */
COHORT_API cohort_result_t cohort_pattern_from_ranks(const int *to, const size_t *lengths, size_t run_count,
                                                     cohort_group_t group, size_t *arriving, cohort_pattern_t *pattern);

/* Not collective. Plans and pending calls that use the pattern go on working. */
COHORT_API cohort_result_t cohort_pattern_destroy(cohort_pattern_t *pattern);

/* ---- Exchanges. An item is `count` adjacent elements. Both buffers may be one array. ---- */

/* From each item's owner to every place that wants it. */
COHORT_API cohort_result_t cohort_exchange(const void *has, void *wants, size_t count, cohort_dtype_t dtype,
                                           cohort_pattern_t pattern, cohort_request_t *request);

enum { COHORT_REPLACE = 114 }; /* the operator whose result is its right operand; only for cohort_exchange_back */

/* From those places to the owner, which combines them by rank and then in the order in which they were listed. */
COHORT_API cohort_result_t cohort_exchange_back(const void *wants, void *has, size_t count, cohort_dtype_t dtype,
                                                cohort_op_t op, cohort_pattern_t pattern, cohort_request_t *request);

#ifdef __cplusplus
}
#endif

#endif
