/* Nested values: trees of arrays and constants that are handed out and collected in one call. See cohort_value(3).
 *
 * The program lays its own values out anywhere, and Cohort keeps no pointer to them. A result is Cohort's, with all
 * that it points to, until cohort_value_free. All calls return when they are done. */
#ifndef COHORT_VALUE_H
#define COHORT_VALUE_H

#include "cohort_device_set.h"

#ifdef __cplusplus
extern "C" {
#endif

#define COHORT_MAX_AXES 16
#define COHORT_MAX_NESTING 128

typedef enum {
  COHORT_VALUE_NULL = 0,
  COHORT_VALUE_ARRAY = 1,   /* data, dtype, count (of axes), shape, strides, memory, flags */
  COHORT_VALUE_INTEGER = 2, /* integer */
  COHORT_VALUE_REAL = 3,    /* real */
  COHORT_VALUE_STRING = 4,  /* text */
  COHORT_VALUE_BYTES = 5,   /* data, count */
  COHORT_VALUE_LIST = 6,    /* count, items */
  COHORT_VALUE_TUPLE = 7,   /* count, items */
  COHORT_VALUE_RECORD = 8,  /* count, items, names, whose order matters */
  COHORT_VALUE_MAP = 9      /* count, items, names, whose order doesn't */
} cohort_value_kind_t;

#define COHORT_VALUE_DETACHED 1U /* in `flags`: the sum leaves this array out */

/* Only the fields that its kind lists are read. It never grows. A NULL pointer to a value stands for a null one. */
typedef struct cohort_value {
  cohort_value_kind_t kind;
  unsigned flags;
  cohort_dtype_t dtype;
  cohort_memory_t memory; /* COHORT_MEMORY_ANY lets Cohort find out */
  size_t count;
  void *data;
  const size_t *shape;
  const ptrdiff_t *strides; /* in elements; NULL for dense, with the last axis fastest */
  struct cohort_value *const *items;
  const char *const *names;
  const char *text;
  int64_t integer;
  double real;
} cohort_value_t;

typedef enum {
  COHORT_CUT_CHUNKS = 0,   /* 9 over 4 members: 3, 3, 3, 0 */
  COHORT_CUT_BALANCED = 1, /* 3, 2, 2, 2 */
  COHORT_CUT_SIZES = 2
} cohort_cut_t;

/* Grows only at its end. NULL stands for COHORT_VALUE_OPTIONS_INIT. */
typedef struct {
  size_t struct_size;
  int axis;               /* scatter, gather; a negative one counts from the end */
  cohort_cut_t cut;       /* scatter */
  const size_t *sizes;    /* with COHORT_CUT_SIZES, each member's extent */
  cohort_memory_t memory; /* where a result's arrays go; COHORT_MEMORY_ANY is the member's own place */
  int detach;             /* replicate: mark all arrays of the copies as detached */
} cohort_value_options_t;
#define COHORT_VALUE_OPTIONS_INIT \
  { sizeof(cohort_value_options_t), 0, COHORT_CUT_CHUNKS, NULL, COHORT_MEMORY_ANY, 0 }

#define COHORT_EVERYONE (-4) /* as the root of a gather */

/* The item of a record or a map, borrowed. NULL if there is none. */
COHORT_API cohort_value_t *cohort_value_find(const cohort_value_t *value, const char *name);
/* For a whole result only. Sets it to NULL; freeing NULL succeeds. */
COHORT_API cohort_result_t cohort_value_free(cohort_value_t **result);

/* ---- Over a group. Collective; they fail on all ranks or on none. ---- */

/* `filled` is optional, and gets the number of members whose piece has an element. */
COHORT_API cohort_result_t cohort_scatter_value(const cohort_value_t *value, const cohort_value_options_t *options,
                                                int root, cohort_group_t group, cohort_value_t **piece, int *filled);
/* The piece is a tuple of the positional and the named arguments. */
COHORT_API cohort_result_t cohort_scatter_arguments(const cohort_value_t *positional, const cohort_value_t *named,
                                                    const cohort_value_options_t *options, int root,
                                                    cohort_group_t group, cohort_value_t **piece, int *filled);
COHORT_API cohort_result_t cohort_gather_value(const cohort_value_t *piece, const cohort_value_options_t *options,
                                               int root, cohort_group_t group, cohort_value_t **whole);
/* The root's copy shares the arrays of `value`. */
COHORT_API cohort_result_t cohort_replicate_value(const cohort_value_t *value, const cohort_value_options_t *options,
                                                  int root, cohort_group_t group, cohort_value_t **copy);
/* Overwrites the root's arrays with the sums. */
COHORT_API cohort_result_t cohort_sum_value(const cohort_value_t *copy, int root, cohort_group_t group);

/* ---- The same over a device set. `pieces`, `wholes` and `copies` have one entry for each member. ---- */

COHORT_API cohort_result_t cohort_device_set_scatter_value(const cohort_value_t *value,
                                                           const cohort_value_options_t *options,
                                                           cohort_device_set_t set, cohort_value_t **pieces,
                                                           int *filled);
COHORT_API cohort_result_t cohort_device_set_scatter_arguments(const cohort_value_t *positional,
                                                               const cohort_value_t *named,
                                                               const cohort_value_options_t *options,
                                                               cohort_device_set_t set, cohort_value_t **pieces,
                                                               int *filled);
COHORT_API cohort_result_t cohort_device_set_gather_value(cohort_value_t *const *pieces,
                                                          const cohort_value_options_t *options, int root,
                                                          cohort_device_set_t set, cohort_value_t **wholes);
COHORT_API cohort_result_t cohort_device_set_replicate_value(const cohort_value_t *value,
                                                             const cohort_value_options_t *options, int root,
                                                             cohort_device_set_t set, cohort_value_t **copies);
COHORT_API cohort_result_t cohort_device_set_sum_value(cohort_value_t *const *copies, int root,
                                                       cohort_device_set_t set);

#ifdef __cplusplus
}
#endif

#endif
