/* The part of Cohort's API that names MPI's types. See cohort_group_from_mpi(3). */
#ifndef COHORT_MPI_H
#define COHORT_MPI_H

#include <mpi.h>

#include "cohort.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A group with the ranks of an intracommunicator, in its order. Collective over `comm`; needs no cohort_init.
 * The group keeps no hold on `comm`, which may be freed first. */
COHORT_API cohort_result_t cohort_group_from_mpi(MPI_Comm comm, const cohort_options_t *options, cohort_group_t *group);

#ifdef __cplusplus
}
#endif

#endif
