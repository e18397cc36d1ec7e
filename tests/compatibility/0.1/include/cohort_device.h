/* The table through which Cohort's core reaches GPUs. A module provides it; see cohort_transport.h.
 *
 * A device is an ordinal of this process. Streams and events are the runtime's own handles. Any thread may call any
 * entry. The table begins with its size, and grows only at its end. */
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
 * elements can stand for partials, there is only COMBINE and IDENTITY. */
typedef enum {
  COHORT_KERNEL_WIDEN = 0,   /* partials `out` = elements `left`, times `factor` in a premultiplied sum */
  COHORT_KERNEL_COMBINE = 1, /* out = left (op) right, on partials; `out` may be either */
  COHORT_KERNEL_NARROW = 2,  /* elements `out` = partials `left`, which hold `ranks` ranks */
  COHORT_KERNEL_IDENTITY = 3 /* elements `out` = the operator's identity, if it has one */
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
} cohort_device_t;

#ifdef __cplusplus
}
#endif

#endif
