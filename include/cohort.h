/* Cohort: collective communication for simulation codes. See cohort(7), and the page of each function.
 *
 * Counts and offsets are elements, ranks are ranks in the group, and results come last.
 * A final `request` of NULL means "return when done"; otherwise the call starts the work and returns.
 *
 * REQUESTS ADVANCE ONLY INSIDE COHORT'S CALLS. Do not block elsewhere on something that one of your own pending
 * requests has yet to cause. */
#ifndef COHORT_H
#define COHORT_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define COHORT_API __attribute__((visibility("default")))
#else
#define COHORT_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define COHORT_VERSION_MAJOR 0
#define COHORT_VERSION_MINOR 2
#define COHORT_VERSION_PATCH 0

/* ---- Results ---- */

typedef enum {
  COHORT_SUCCESS = 0,
  COHORT_ERR_ARGUMENT = 1,
  COHORT_ERR_STATE = 2,
  COHORT_ERR_UNSUPPORTED = 3,
  COHORT_ERR_NOT_FOUND = 4,
  COHORT_ERR_MEMORY = 5,
  COHORT_ERR_TRUNCATED = 6,
  COHORT_ERR_CANCELLED = 7,
  COHORT_ERR_MISMATCH = 64, /* this one and those below break the group */
  COHORT_ERR_TIMEOUT = 65,
  COHORT_ERR_ABORTED = 66,
  COHORT_ERR_TRANSPORT = 67
} cohort_result_t;

COHORT_API const char *cohort_result_string(cohort_result_t result);
/* This thread's last failure: the call, the cause, what to do. Empty if there was none. */
COHORT_API const char *cohort_last_error(void);

/* ---- Element types and operators. Both are ints, so that more can be made at run time. Zero is neither. ---- */

typedef int cohort_dtype_t;
enum {
  COHORT_BYTE = 1,
  COHORT_BOOL = 2,
  COHORT_INT8 = 3,
  COHORT_UINT8 = 4,
  COHORT_INT16 = 5,
  COHORT_UINT16 = 6,
  COHORT_INT32 = 7,
  COHORT_UINT32 = 8,
  COHORT_INT64 = 9,
  COHORT_UINT64 = 10,
  COHORT_FLOAT8_E4M3 = 11,
  COHORT_FLOAT8_E5M2 = 12,
  COHORT_FLOAT16 = 13,
  COHORT_BFLOAT16 = 14,
  COHORT_FLOAT32 = 15,
  COHORT_FLOAT64 = 16,
  COHORT_COMPLEX_FLOAT32 = 17,
  COHORT_COMPLEX_FLOAT64 = 18,
  COHORT_FLOAT64_INDEX = 19,
  COHORT_INT64_INDEX = 20
};
typedef struct {
  double value;
  int64_t index;
} cohort_float64_index_t;
typedef struct {
  int64_t value;
  int64_t index;
} cohort_int64_index_t;

typedef int cohort_op_t;
enum {
  COHORT_SUM = 101, /* apart from the types, so that swapped arguments are refused */
  COHORT_PROD = 102,
  COHORT_MIN = 103,
  COHORT_MAX = 104,
  COHORT_AVG = 105,
  COHORT_BAND = 106,
  COHORT_BOR = 107,
  COHORT_BXOR = 108,
  COHORT_LAND = 109,
  COHORT_LOR = 110,
  COHORT_LXOR = 111,
  COHORT_MINLOC = 112,
  COHORT_MAXLOC = 113
};

COHORT_API size_t cohort_dtype_size(cohort_dtype_t dtype);      /* 0 if it is no type */
COHORT_API const char *cohort_dtype_name(cohort_dtype_t dtype); /* NULL if it is no type */
COHORT_API cohort_result_t cohort_dtype_parse(const char *name, cohort_dtype_t *dtype);
/* A type of `size` bytes, which can be moved, and reduced with an operator from cohort_op_create. */
COHORT_API cohort_result_t cohort_dtype_create_opaque(size_t size, cohort_dtype_t *dtype);
COHORT_API cohort_result_t cohort_dtype_destroy(cohort_dtype_t *dtype);

/* Sets right[i] = left[i] (op) right[i] for each i below count; `left` comes from the lower ranks.
 * The operator must be associative, and must not call Cohort. */
typedef void (*cohort_op_function_t)(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *context);

COHORT_API const char *cohort_op_name(cohort_op_t op); /* NULL if it is no operator */
COHORT_API cohort_result_t cohort_op_parse(const char *name, cohort_op_t *op);
COHORT_API cohort_result_t cohort_op_create(cohort_op_function_t function, void *context, int commutes,
                                            cohort_op_t *op);
/* A sum in which this rank's values are first multiplied by *factor, which has the type `dtype`. */
COHORT_API cohort_result_t cohort_op_create_premul_sum(const void *factor, cohort_dtype_t dtype, cohort_op_t *op);
COHORT_API cohort_result_t cohort_op_destroy(cohort_op_t *op);

/* ---- Life cycle and groups ---- */

typedef struct cohort_group *cohort_group_t;
typedef struct cohort_request *cohort_request_t;
typedef struct cohort_plan *cohort_plan_t;

typedef enum { COHORT_MEMORY_ANY = 0, COHORT_MEMORY_HOST = 1, COHORT_MEMORY_DEVICE = 2 } cohort_memory_t;

/* Grows only at its end. Zero in a field, or NULL for the whole, takes the parent group's value, or else the
 * environment's. A negative timeout or check means off. */
typedef struct {
  size_t struct_size;
  const char *tag;        /* a label for cohort_group_find and for messages */
  const char *transports; /* as COHORT_TRANSPORTS */
  double timeout_seconds; /* as COHORT_TIMEOUT */
  cohort_memory_t memory;
  int check; /* as COHORT_CHECK */
} cohort_options_t;
#define COHORT_OPTIONS_INIT \
  { sizeof(cohort_options_t), NULL, NULL, 0, COHORT_MEMORY_ANY, 0 }

COHORT_API cohort_result_t cohort_init(const cohort_options_t *options);
COHORT_API cohort_result_t cohort_finalize(void);
COHORT_API int cohort_is_initialized(void);
COHORT_API cohort_group_t cohort_world(void); /* borrowed; NULL unless initialised */

COHORT_API int cohort_rank(cohort_group_t group); /* -1 for NULL */
COHORT_API int cohort_size(cohort_group_t group); /* -1 for NULL */

#define COHORT_NO_COLOR (-1)
typedef enum {
  COHORT_LEVEL_NODE = 1,
  COHORT_LEVEL_PACKAGE = 2,
  COHORT_LEVEL_NUMA = 3,
  COHORT_LEVEL_L3 = 4
} cohort_level_t;

/* Needs only the listed ranks. The list's order is the new rank order; a rank outside it gets NULL. */
COHORT_API cohort_result_t cohort_group_create(cohort_group_t parent, const int *ranks, int size,
                                               const cohort_options_t *options, cohort_group_t *group);
COHORT_API cohort_result_t cohort_group_split(cohort_group_t parent, int color, int key,
                                              const cohort_options_t *options, cohort_group_t *group);
/* One group for each node, package, NUMA node or L3 cache, in the parent's rank order. */
COHORT_API cohort_result_t cohort_group_split_level(cohort_group_t parent, cohort_level_t level,
                                                    const cohort_options_t *options, cohort_group_t *group);
/* Borrows the oldest live group with exactly these world ranks, in any order, and this tag (NULL or "" for any). */
COHORT_API cohort_result_t cohort_group_find(const int *world_ranks, int size, const char *tag, cohort_group_t *group);
COHORT_API cohort_result_t cohort_group_translate(cohort_group_t from, int rank, cohort_group_t to, int *translated);
/* Breaks the group on all its ranks, which releases them from their waits. */
COHORT_API cohort_result_t cohort_group_abort(cohort_group_t group);
/* Writes this rank's last calls on the group to standard error, also if the group is broken. */
COHORT_API cohort_result_t cohort_group_print_calls(cohort_group_t group);
/* Collective. The CUDA ordinal of the GPU that this rank should use: a node's ranks are spread evenly over its GPUs,
 * and get near ones. Makes no context. */
COHORT_API cohort_result_t cohort_nearest_gpu(cohort_group_t group, int *device);
/* Orders the calls of a COHORT_MEMORY_DEVICE group on a cudaStream_t; NULL for none. "Done" then means ordered on that
 * stream. See cohort-gpu(7). */
COHORT_API cohort_result_t cohort_group_set_stream(cohort_group_t group, void *stream);
/* Waits for that stream. Unlike cudaStreamSynchronize it keeps messages moving, and ends if the group breaks or times
 * out. */
COHORT_API cohort_result_t cohort_group_synchronize(cohort_group_t group);
/* Collective. Unless `queues` is 0, exact sums too take NCCL, and are done once they are ordered on that stream. */
COHORT_API cohort_result_t cohort_group_queue_exact_sums(cohort_group_t group, int queues);
COHORT_API cohort_result_t cohort_group_destroy(cohort_group_t *group);

/* An id serves one group. Its maker hands it to the other members by any means, and then all of them join. */
typedef struct {
  unsigned char bytes[128];
} cohort_unique_id_t;
COHORT_API cohort_result_t cohort_unique_id(cohort_unique_id_t *id);
COHORT_API cohort_result_t cohort_group_join(const cohort_unique_id_t *id, int size, int rank,
                                             const cohort_options_t *options, cohort_group_t *group);

/* ---- Collectives ---- */

COHORT_API cohort_result_t cohort_barrier(cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_broadcast(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                                            cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_reduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                         cohort_op_t op, int root, cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_allreduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                            cohort_op_t op, cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_scan(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                                       cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_exscan(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                         cohort_op_t op, cohort_group_t group, cohort_request_t *request);

/* `count` is one rank's block. */
COHORT_API cohort_result_t cohort_gather(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                                         cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_scatter(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                                          cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_allgather(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                            cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_alltoall(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                           cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_dtype_t dtype,
                                                 cohort_op_t op, cohort_group_t group, cohort_request_t *request);

/* Blocks of different sizes. NULL offsets mean that the blocks lie back to back. */
COHORT_API cohort_result_t cohort_gatherv(const void *send, size_t send_count, void *recv, const size_t *counts,
                                          const size_t *offsets, cohort_dtype_t dtype, int root, cohort_group_t group,
                                          cohort_request_t *request);
COHORT_API cohort_result_t cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets, void *recv,
                                           size_t recv_count, cohort_dtype_t dtype, int root, cohort_group_t group,
                                           cohort_request_t *request);
COHORT_API cohort_result_t cohort_allgatherv(const void *send, size_t send_count, void *recv, const size_t *counts,
                                             const size_t *offsets, cohort_dtype_t dtype, cohort_group_t group,
                                             cohort_request_t *request);
COHORT_API cohort_result_t cohort_alltoallv(const void *send, const size_t *send_counts, const size_t *send_offsets,
                                            void *recv, const size_t *recv_counts, const size_t *recv_offsets,
                                            cohort_dtype_t dtype, cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_reduce_scatterv(const void *send, void *recv, const size_t *counts,
                                                  cohort_dtype_t dtype, cohort_op_t op, cohort_group_t group,
                                                  cohort_request_t *request);

/* ---- Exact sums of float32 or float64: correctly rounded, so the same in any order on any number of ranks ---- */

/* The sum of all ranks' values, or products, on every rank. `count` may differ between ranks. */
COHORT_API cohort_result_t cohort_exact_sum(const void *values, void *sum, size_t count, cohort_dtype_t dtype,
                                            cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_exact_dot(const void *x, const void *y, void *dot, size_t count, cohort_dtype_t dtype,
                                            cohort_group_t group, cohort_request_t *request);

/* A sum that is built up piece by piece. A plain value in host memory, which is empty when all its bytes are zero. */
typedef struct {
  int64_t opaque[144];
} cohort_accumulator_t;
#define COHORT_ACCUMULATOR_INIT \
  {                             \
    { 0 }                       \
  }

COHORT_API cohort_result_t cohort_accumulator_add(const void *values, size_t count, cohort_dtype_t dtype,
                                                  cohort_memory_t memory, cohort_accumulator_t *accumulator);
COHORT_API cohort_result_t cohort_accumulator_add_dot(const void *x, const void *y, size_t count, cohort_dtype_t dtype,
                                                      cohort_memory_t memory, cohort_accumulator_t *accumulator);
COHORT_API cohort_result_t cohort_accumulator_merge(const cohort_accumulator_t *from, cohort_accumulator_t *into);
COHORT_API cohort_result_t cohort_accumulator_round(const cohort_accumulator_t *accumulator, void *sum,
                                                    cohort_dtype_t dtype);
/* sums[i] is the rounded total of all ranks' accumulators[i]. */
COHORT_API cohort_result_t cohort_accumulator_allreduce(const cohort_accumulator_t *accumulators, void *sums,
                                                        size_t count, cohort_dtype_t dtype, cohort_group_t group,
                                                        cohort_request_t *request);

/* ---- Point to point ---- */

#define COHORT_NO_RANK (-2) /* the call does nothing: for the edges of a grid */
#define COHORT_ANY_RANK (-3)
#define COHORT_ANY_TAG (-1)
#define COHORT_MAX_TAG 32767

/* What a receive got. Optional; written on completion. */
typedef struct {
  int rank;
  int tag;
  size_t count;
} cohort_envelope_t;

COHORT_API cohort_result_t cohort_send(const void *send, size_t count, cohort_dtype_t dtype, int to, int tag,
                                       cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_recv(void *recv, size_t count, cohort_dtype_t dtype, int from, int tag,
                                       cohort_envelope_t *envelope, cohort_group_t group, cohort_request_t *request);
COHORT_API cohort_result_t cohort_sendrecv(const void *send, size_t send_count, int to, void *recv, size_t recv_count,
                                           int from, cohort_dtype_t dtype, int tag, cohort_envelope_t *envelope,
                                           cohort_group_t group, cohort_request_t *request);

/* The envelope of the message that cohort_recv would take, which stays where it is. The first waits for one. */
COHORT_API cohort_result_t cohort_probe(cohort_dtype_t dtype, int from, int tag, cohort_envelope_t *envelope,
                                        cohort_group_t group);
COHORT_API cohort_result_t cohort_iprobe(cohort_dtype_t dtype, int from, int tag, int *found,
                                         cohort_envelope_t *envelope, cohort_group_t group);

/* ---- Completion. A finished request becomes NULL, and waiting on NULL succeeds. ---- */

COHORT_API cohort_result_t cohort_wait(cohort_request_t *request);
COHORT_API cohort_result_t cohort_wait_all(cohort_request_t *requests, size_t count);
COHORT_API cohort_result_t cohort_test(cohort_request_t *request, int *done);
/* Finish the first request that has ended, and give its index. That is COHORT_NO_INDEX if none has, or all are NULL. */
#define COHORT_NO_INDEX SIZE_MAX
COHORT_API cohort_result_t cohort_wait_any(cohort_request_t *requests, size_t count, size_t *index);
COHORT_API cohort_result_t cohort_test_any(cohort_request_t *requests, size_t count, size_t *index, int *done);
/* For a receive: finishes it, with COHORT_ERR_CANCELLED if nothing had come. */
COHORT_API cohort_result_t cohort_cancel(cohort_request_t *request);

/* ---- Batches and plans. Between begin and end, calls on the group are recorded, with a NULL request. ---- */

COHORT_API cohort_result_t cohort_batch_begin(cohort_group_t group);
/* Runs the calls once, fused. */
COHORT_API cohort_result_t cohort_batch_end(cohort_group_t group, cohort_request_t *request);
/* Keeps them, to run many times. Collective. */
COHORT_API cohort_result_t cohort_batch_end_plan(cohort_group_t group, cohort_plan_t *plan);
COHORT_API cohort_result_t cohort_plan_start(cohort_plan_t plan, cohort_request_t *request);
COHORT_API cohort_result_t cohort_plan_destroy(cohort_plan_t *plan);

/* ---- For language bindings ---- */

/* Reports a bad argument as the library reports its own. `spoilt_call`, unless NULL, makes the real call with an
 * argument that the library refuses, so that it counts as a call. */
COHORT_API cohort_result_t cohort_refuse(const char *function, const char *cause,
                                         cohort_result_t (*spoilt_call)(void *context), void *context);
COHORT_API int cohort_batch_is_open(cohort_group_t group); /* 0 for NULL */

/* ---- Queries ---- */

/* Of the library that is running. Any of the pointers may be NULL. */
COHORT_API void cohort_version(int *major, int *minor, int *patch);

/* Grows only at its end. The text lasts as long as the process. */
typedef struct {
  size_t struct_size;
  int available;
  const char *reason;      /* why not, or "" */
  int major, minor, patch; /* of what it stands on: NCCL, the CUDA runtime, the MPI standard. Zeros if unknown. */
} cohort_transport_info_t;
#define COHORT_TRANSPORT_INFO_INIT \
  { sizeof(cohort_transport_info_t), 0, NULL, 0, 0, 0 }

/* Both are local, and need no cohort_init. */
COHORT_API const char *cohort_transport_name(int index); /* "shm", "mpi", "cuda", "nccl"; NULL past the last */
COHORT_API cohort_result_t cohort_query_transport(const char *name, cohort_transport_info_t *info);

typedef enum {
  COHORT_BARRIER = 1,
  COHORT_BROADCAST = 2,
  COHORT_REDUCE = 3,
  COHORT_ALLREDUCE = 4,
  COHORT_SCAN = 5,
  COHORT_EXSCAN = 6,
  COHORT_GATHER = 7,
  COHORT_SCATTER = 8,
  COHORT_ALLGATHER = 9,
  COHORT_ALLTOALL = 10,
  COHORT_REDUCE_SCATTER = 11,
  COHORT_GATHERV = 12,
  COHORT_SCATTERV = 13,
  COHORT_ALLGATHERV = 14,
  COHORT_ALLTOALLV = 15,
  COHORT_REDUCE_SCATTERV = 16
} cohort_collective_t;

/* Grows only at its end. The texts last until the group is destroyed. */
typedef struct {
  size_t struct_size;
  const char *transport;
  const char *algorithm;
  const char *reason;
  int mpi_is_faster; /* whether the MPI's own blocking collective is expected to be */
} cohort_route_t;
#define COHORT_ROUTE_INIT \
  { sizeof(cohort_route_t), NULL, NULL, NULL, 0 }

/* What COHORT_ALGORITHM and a tuning file can name for a collective; NULL past the last. */
COHORT_API const char *cohort_algorithm_name(cohort_collective_t collective, int index);

/* How the group would run this call on buffers in `memory`, and why. Local: it sends nothing.
 * For a v form, `count` is the mean block. Arguments that the collective doesn't take are ignored. */
COHORT_API cohort_result_t cohort_query_route(cohort_collective_t collective, size_t count, cohort_dtype_t dtype,
                                              cohort_op_t op, cohort_memory_t memory, cohort_group_t group,
                                              cohort_route_t *route);
/* The same for a message to the rank `to`. */
COHORT_API cohort_result_t cohort_query_message_route(int to, size_t count, cohort_dtype_t dtype,
                                                      cohort_memory_t memory, cohort_group_t group,
                                                      cohort_route_t *route);

#ifdef __cplusplus
}
#endif

#include "cohort_pattern.h"

#endif
