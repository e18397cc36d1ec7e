// The module's dealings with NCCL. It calls nothing of CUDA, and of NCCL these and no others:
//
//   ncclGetVersion, ncclGetErrorString, ncclGetLastError, ncclGetUniqueId, ncclGroupStart, ncclGroupEnd,
//   ncclCommInitRankConfig (not blocking, inside a group), ncclCommGetAsyncError, ncclCommCount,
//   ncclCommFinalize, ncclCommDestroy, ncclCommAbort,
//   ncclAllReduce, ncclReduce, ncclReduceScatter, ncclBroadcast, ncclAllGather, ncclSend, ncclRecv,
//   and from 2.28.3, found with dlsym: ncclGather, ncclScatter
#pragma once

#include <nccl.h>

#include <cstdint>

#include "cohort_transport.h"

namespace cohort::nccl {

// As NCCL_VERSION_CODE, of the library that is running. Zero if it won't say.
int version();

// Throws, unless the call has succeeded or is in progress.
void check(ncclResult_t result, const char *call);

// The COHORT_COLLECTIVE_BIT of each collective that NCCL has.
uint64_t collectives();

// Whether NCCL has the collective, and gives the result that Cohort promises for this type and operator.
bool takes(const cohort_call_t &call);

ncclResult_t enqueue(const cohort_call_t &call, ncclComm_t comm);

}  // namespace cohort::nccl
