/* The tables of the transports that are part of the library. */
#ifndef COHORT_BUILT_IN_H
#define COHORT_BUILT_IN_H

#include "cohort_transport.h"

extern const cohort_transport_t cohort_mpi_transport;
extern const cohort_transport_t cohort_shm_transport;
/* Only connects. Its state is a shm::MessageSegment, on which src/messages works. */
extern const cohort_transport_t cohort_shm_message_segment;

#endif
