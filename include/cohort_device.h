/* The table through which Cohort's core reaches GPUs. A module provides it; see cohort_transport.h.
 *
 * A device is an ordinal of this process. Streams and events are the runtime's own handles. Any thread may call any
 * entry, also while a stream is being captured. The table begins with its size, and grows only at its end. */
#ifndef COHORT_DEVICE_H
#define COHORT_DEVICE_H

#include "cohort.h"

#ifdef __cplusplus
extern "C" {
#endif

#define COHORT_NO_DEVICE (-1)

typedef struct {
  char bus_id[32]; /* as hwloc writes it: "0000:3b:00.0" */
  char name[96];
} cohort_gpu_t;

typedef enum {
  COHORT_LOCATION_HOST = 0,
  COHORT_LOCATION_PINNED = 1,
  COHORT_LOCATION_DEVICE = 2,
  COHORT_LOCATION_MANAGED = 3
} cohort_location_kind_t;

typedef struct {
  cohort_location_kind_t kind;
  int device; /* that of device memory, or on which managed memory was made; otherwise COHORT_NO_DEVICE */
} cohort_location_t;

/* `rows` runs of `bytes`, whose starts lie a pitch apart. Each side may be on the host or on any device. */
typedef struct {
  void *to;
  const void *from;
  size_t bytes;
  size_t rows;
  size_t to_pitch;
  size_t from_pitch;
} cohort_copy_t;

/* Elements are widened to partials, partials are combined, and the last partial is narrowed to an element. Where
 * elements can stand for partials, there is only COMBINE and IDENTITY.
 *
 * A module that has `pack` also has keys, for the minimum and maximum of float32 and float64. They are unsigned
 * integers of the same size, whose minimum or maximum is the key of the floats'. `out` may be `left`. */
typedef enum {
  COHORT_KERNEL_WIDEN = 0,    /* partials `out` = elements `left`, times `factor` in a premultiplied sum */
  COHORT_KERNEL_COMBINE = 1,  /* out = left (op) right, on partials; `out` may be either */
  COHORT_KERNEL_NARROW = 2,   /* elements `out` = partials `left`, which hold `ranks` ranks */
  COHORT_KERNEL_IDENTITY = 3, /* elements `out` = the operator's identity, if it has one */
  COHORT_KERNEL_TO_KEYS = 4,  /* keys `out` = elements `left` */
  COHORT_KERNEL_FROM_KEYS = 5 /* elements `out` = keys `left` */
} cohort_kernel_step_t;

typedef struct {
  cohort_kernel_step_t step;
  cohort_dtype_t dtype; /* a built-in one */
  int op;               /* as in cohort_signature_t */
  int ranks;
  double factor;
  void *out;
  const void *left;
  const void *right;
  size_t count; /* elements */
} cohort_kernel_t;

/* ---- Packing an exchange. A table lists items of an array, region after region, and numbers them from 0. Each
 * region's items belong to one part of the packed buffer, which is one partner's. None of these structs grows. ---- */

typedef struct {
  uint64_t extent;
  int64_t array_stride; /* both in items */
  int64_t packed_stride;
} cohort_region_axis_t;

/* A box, with its first axis fastest; or, if it has no axes, a list of indices that count from `offset`. */
typedef struct {
  uint64_t first_item; /* its number in the table */
  int64_t offset;      /* of that item in the array, */
  int64_t position;    /* and in the part */
  uint64_t first;      /* of its axes, or of its indices */
  uint32_t axis_count;
  uint32_t part;
  uint32_t first_overlap;
  uint32_t overlap_count;
} cohort_region_t;

#define COHORT_CHAIN_FOLLOWS (UINT64_C(1) << 63)

/* Its arrays are in device memory. A table that lists a place more than once needs one of the last two for unpacking:
 * - `overlaps` has, for each region, the ascending numbers of those that may share a place with it, itself included.
 *   All regions are then boxes in which each array stride is positive, and beyond the reach of the axes before it.
 * - `chains` has, for each item, the number of the next with its place or else 0, plus COHORT_CHAIN_FOLLOWS unless it
 *   is the first with that place. */
typedef struct {
  uint64_t items;
  uint64_t region_count;
  const cohort_region_t *regions;
  const cohort_region_axis_t *axes;
  const uint32_t *indices;
  const uint32_t *overlaps;
  const uint64_t *chains;
} cohort_item_table_t;

typedef struct {
  cohort_item_table_t table;
  void *array;           /* item 0 */
  const uint64_t *parts; /* in device memory: the byte of the packed buffer at which each part begins */
  size_t item_bytes;
  /* A power of two that divides the address and the size of each run of items, in the array and packed. It may exceed
   * the item's size only in a table of boxes that has neither overlaps nor chains. */
  size_t alignment;
  /* Unpacking makes each place `place (op) item`, for its items in the table's order. Op 0 copies. */
  cohort_dtype_t dtype;
  int op;
} cohort_packed_field_t;

typedef struct {
  const cohort_packed_field_t *fields; /* in host memory, and read during the call */
  size_t field_count;
  void *packed;
  int unpacks;
} cohort_packing_t;

/* ---- Exact sums. The result is 134 digits and 4 marks, each an int64. Digit i counts units of 2^(32 i - 2150), and
 * each term moves it by less than 2^32. A mark is not 0 if there was such a term: +infinity or NaN, -infinity or NaN,
 * a finite one other than -0, and -0. ---- */

#define COHORT_EXACT_WORDS 138
#define COHORT_EXACT_MOST_TERMS (1 << 29)
#define COHORT_EXACT_SCRATCH_BYTES (128 << 10)

/* The terms x[i], or x[i] y[i] unless y is NULL. The arrays are aligned, and they and the scratch are the device's. */
typedef struct {
  const void *x;
  const void *y;
  size_t count;
  cohort_dtype_t dtype; /* COHORT_FLOAT32 or COHORT_FLOAT64 */
  void *scratch;        /* the result is left at its start */
} cohort_exact_terms_t;

/* A sum as ranks add it up, word by word: `digits` digits from number `first` on, and then the marks. */
typedef struct {
  int64_t *words; /* in device memory: the start of the scratch will do */
  size_t first;
  size_t digits;
} cohort_exact_packed_t;

typedef struct {
  size_t struct_size;
  /* The cause of the last failure of an entry on this thread. */
  const char *(*last_error)(void);

  /* None of these makes a context. `current` gives COHORT_NO_DEVICE until the thread has chosen or used a device. */
  int (*count)(void);
  cohort_result_t (*describe)(int device, cohort_gpu_t *gpu);
  int (*current)(void);
  cohort_location_t (*locate)(const void *pointer);

  /* `enter` makes a device current, and with that its context. `leave` goes back to what was current, or to nothing.
   * The entries that follow work on the current device. */
  cohort_result_t (*enter)(int device, void **previous);
  void (*leave)(void *previous);

  /* Device memory, or host memory that is pinned for all devices. Both may wait until the device is idle. */
  cohort_result_t (*allocate)(cohort_location_kind_t kind, size_t bytes, void **memory);
  void (*release)(cohort_location_kind_t kind, void *memory);

  /* Such a stream has no implicit order with any other. */
  cohort_result_t (*create_stream)(void **stream);
  void (*destroy_stream)(void *stream);
  cohort_result_t (*synchronize)(void *stream);
  /* Here and in `record`, NULL is the legacy default stream, which counts as capturing while a stream that is ordered
   * with it does. */
  cohort_result_t (*is_capturing)(void *stream, int *capturing);

  cohort_result_t (*create_event)(void **event);
  void (*destroy_event)(void *event);
  cohort_result_t (*record)(void *event, void *stream);
  cohort_result_t (*query)(void *event, int *done);
  cohort_result_t (*hold_until)(void *stream, void *event);

  /* A copy to or from host memory that isn't pinned may wait for the stream. */
  cohort_result_t (*copy)(const cohort_copy_t *copy, void *stream);
  cohort_result_t (*launch)(const cohort_kernel_t *kernel, void *stream);
  /* Spares `launch` the loading of its kernel, which may wait until the device is idle. */
  cohort_result_t (*load_kernels)(void);

  /* Moves all fields' items into the packed buffer, or out of it. Without it, exchanges take no device memory. */
  cohort_result_t (*pack)(const cohort_packing_t *packing, void *stream);
  /* Adds the terms up with no rounding. Without it, they are copied to the host. */
  cohort_result_t (*add_exactly)(const cohort_exact_terms_t *terms, void *stream);
  /* These two keep a sum on its stream; without them, the host waits for the digits and rounds them. The first makes
   * the words the sum of the terms, or with `adds` adds that to them. Its digits hold the whole sum, and each is below
   * 2^32 in size. The second writes the nearest float32 or float64, with ties to even, to any byte of device memory. */
  cohort_result_t (*pack_exactly)(const cohort_exact_terms_t *terms, const cohort_exact_packed_t *packed, int adds,
                                  void *stream);
  cohort_result_t (*round_exactly)(const cohort_exact_packed_t *packed, cohort_dtype_t dtype, void *result,
                                   void *stream);
} cohort_device_t;

#ifdef __cplusplus
}
#endif

#endif
