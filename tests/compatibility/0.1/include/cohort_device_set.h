/* Device sets: one process that drives several GPUs, with no MPI. See cohort_device_set_create(3).
 *
 * `send`, `recv`, `buffers` and `streams` have one entry for each member, and a root is a position in the set.
 * With NULL for `streams`, a call returns when it is done; otherwise "done" means ordered on those cudaStream_t. */
#ifndef COHORT_DEVICE_SET_H
#define COHORT_DEVICE_SET_H

#include "cohort.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cohort_device_set *cohort_device_set_t;

#define COHORT_HOST (-1) /* in place of a CUDA ordinal */

/* A device may be listed any number of times. */
COHORT_API cohort_result_t cohort_device_set_create(const int *devices, int size, cohort_device_set_t *set);
COHORT_API cohort_result_t cohort_device_set_destroy(cohort_device_set_t *set);

COHORT_API cohort_result_t cohort_device_set_broadcast(void *const *buffers, size_t count, cohort_dtype_t dtype,
                                                       int root, cohort_device_set_t set, void *const *streams);
/* `recv` is the root's buffer. In these two, NULL for `recv` means in place. */
COHORT_API cohort_result_t cohort_device_set_reduce(void *const *send, void *recv, size_t count, cohort_dtype_t dtype,
                                                    cohort_op_t op, int root, cohort_device_set_t set,
                                                    void *const *streams);
COHORT_API cohort_result_t cohort_device_set_allreduce(void *const *send, void *const *recv, size_t count,
                                                       cohort_dtype_t dtype, cohort_op_t op, cohort_device_set_t set,
                                                       void *const *streams);
/* `count` is one member's block. */
COHORT_API cohort_result_t cohort_device_set_allgather(void *const *send, void *const *recv, size_t count,
                                                       cohort_dtype_t dtype, cohort_device_set_t set,
                                                       void *const *streams);
COHORT_API cohort_result_t cohort_device_set_reduce_scatter(void *const *send, void *const *recv, size_t count,
                                                            cohort_dtype_t dtype, cohort_op_t op,
                                                            cohort_device_set_t set, void *const *streams);

/* Whether a set of these buffers' devices would use "nccl" or "copies", and why. `op` is 0 for a call that only moves
 * data. The texts last as long as the process. */
COHORT_API cohort_result_t cohort_device_set_query(void *const *buffers, int size, cohort_dtype_t dtype, cohort_op_t op,
                                                   cohort_route_t *route);

#ifdef __cplusplus
}
#endif

#endif
