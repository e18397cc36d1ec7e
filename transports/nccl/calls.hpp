// The module's dealings with NCCL. It calls nothing of CUDA, and of NCCL these and no others:
//
//   ncclGetVersion, ncclGetErrorString, ncclGetLastError, ncclGetUniqueId, ncclGroupStart, ncclGroupEnd,
//   ncclCommInitRankConfig (inside a group), ncclCommSplit, ncclCommGetAsyncError, ncclCommCount,
//   ncclCommFinalize, ncclCommDestroy, ncclCommAbort,
//   ncclAllReduce, ncclReduce, ncclReduceScatter, ncclBroadcast, ncclAllGather, ncclSend, ncclRecv,
//   and from 2.28.3, found with dlsym: ncclGather, ncclScatter
#pragma once

#include <nccl.h>

#include <cstdint>
#include <vector>

#include "cohort_transport.h"

namespace cohort::nccl {

// The arguments of one of NCCL's calls that communicate.
struct Operation {
  enum Kind { broadcast, reduce, allreduce, allgather, reduce_scatter, gather, scatter, send, recv };

  Kind kind;
  int peer;  // or the root
  const void *from;
  void *to;
  size_t count;
  ncclDataType_t type;
  ncclRedOp_t op;
  void *stream;
  const cohort_transfer_t *transfer;  // of a message, to know it by
};

// As NCCL_VERSION_CODE, of the library that is running. Zero if it won't say.
int version();

// Throws, unless the call has succeeded or is in progress.
void check(ncclResult_t result, const char *call);

// The COHORT_COLLECTIVE_BIT of each collective that NCCL can run in one launch.
uint64_t collectives();

// Whether the collective is one of those, and gives the result that Cohort promises for this type and operator.
bool takes(const cohort_call_t &call);

// Adds the operations of a call that NCCL takes. An empty call has none.
void append(std::vector<Operation> &operations, const cohort_call_t &call, int rank, int ranks);

ncclResult_t enqueue(const Operation &operation, ncclComm_t comm);

}  // namespace cohort::nccl
