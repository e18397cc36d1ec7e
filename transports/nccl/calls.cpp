#include "transports/nccl/calls.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <optional>

#include "support/error.hpp"

namespace cohort::nccl {
namespace {

struct Type {
  cohort_dtype_t dtype;
  ncclDataType_t scalar;
  size_t scalars;
  cohort_op_t last_op;  // NCCL serves the operators from COHORT_SUM to this one
};

// NCCL's min and max of floats let a number beat NaN, and its average of floats scales before it sums.
constexpr std::array types{
    Type{COHORT_INT8, ncclInt8, 1, COHORT_AVG},
    Type{COHORT_UINT8, ncclUint8, 1, COHORT_AVG},
    Type{COHORT_INT32, ncclInt32, 1, COHORT_AVG},
    Type{COHORT_UINT32, ncclUint32, 1, COHORT_AVG},
    Type{COHORT_INT64, ncclInt64, 1, COHORT_AVG},
    Type{COHORT_UINT64, ncclUint64, 1, COHORT_AVG},
    Type{COHORT_FLOAT16, ncclFloat16, 1, COHORT_PROD},
    // NCCL 2.18's header names ncclBfloat16 only after cuda_bf16.h.
    Type{COHORT_BFLOAT16, static_cast<ncclDataType_t>(9), 1, COHORT_PROD},
    Type{COHORT_FLOAT32, ncclFloat32, 1, COHORT_PROD},
    Type{COHORT_FLOAT64, ncclFloat64, 1, COHORT_PROD},
    Type{COHORT_COMPLEX_FLOAT32, ncclFloat32, 2, COHORT_SUM},
    Type{COHORT_COMPLEX_FLOAT64, ncclFloat64, 2, COHORT_SUM},
};

// From COHORT_SUM on.
constexpr std::array operators{ncclSum, ncclProd, ncclMin, ncclMax, ncclAvg};

struct Arithmetic {
  ncclDataType_t type = ncclUint8;
  size_t count = 0;
  ncclRedOp_t op = ncclSum;
};

std::optional<Arithmetic> arithmetic_of(const cohort_call_t &call) {
  if (call.op == 0) return Arithmetic{.count = call.count * call.element_size};
  const auto *type = std::ranges::find(types, call.dtype, &Type::dtype);
  if (type == types.end() || call.op < COHORT_SUM || call.op > type->last_op) return std::nullopt;
  return Arithmetic{type->scalar, call.count * type->scalars, operators[static_cast<size_t>(call.op - COHORT_SUM)]};
}

// Looked up by name, so that one build works with an older NCCL too.
struct Newer {
  using Rooted = ncclResult_t (*)(const void *, void *, size_t, ncclDataType_t, int, ncclComm_t, cudaStream_t);
  static Rooted find(const char *name) {
    return version() >= 22803 ? reinterpret_cast<Rooted>(dlsym(RTLD_DEFAULT, name)) : nullptr;
  }
  Rooted gather = find("ncclGather");
  Rooted scatter = find("ncclScatter");
};

const Newer &newer() {
  static const Newer calls;
  return calls;
}

}  // namespace

int version() {
  int code = 0;
  return ncclGetVersion(&code) == ncclSuccess ? code : 0;
}

void check(ncclResult_t result, const char *call) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const char *detail = ncclGetLastError(nullptr);
  const bool has_detail = detail != nullptr && *detail != 0;
  fail(COHORT_ERR_TRANSPORT, call, " failed: ", ncclGetErrorString(result), has_detail ? ": " : "",
       has_detail ? detail : "");
}

// Not ncclAlltoAll: it can't work in place, and a rank doesn't know whether another does.
uint64_t collectives() {
  return COHORT_COLLECTIVE_BIT(COHORT_BROADCAST) | COHORT_COLLECTIVE_BIT(COHORT_REDUCE) |
         COHORT_COLLECTIVE_BIT(COHORT_ALLREDUCE) | COHORT_COLLECTIVE_BIT(COHORT_ALLGATHER) |
         COHORT_COLLECTIVE_BIT(COHORT_REDUCE_SCATTER) |
         (newer().gather != nullptr ? COHORT_COLLECTIVE_BIT(COHORT_GATHER) : 0) |
         (newer().scatter != nullptr ? COHORT_COLLECTIVE_BIT(COHORT_SCATTER) : 0);
}

bool takes(const cohort_call_t &call) {
  return (collectives() & COHORT_COLLECTIVE_BIT(call.collective)) != 0 && arithmetic_of(call).has_value();
}

ncclResult_t enqueue(const cohort_call_t &call, ncclComm_t comm) {
  const std::optional<Arithmetic> arithmetic = arithmetic_of(call);
  if (!arithmetic) return ncclInvalidArgument;
  const auto [type, count, op] = *arithmetic;
  if (count == 0) return ncclSuccess;
  auto *stream = static_cast<cudaStream_t>(call.stream);
  // With NCCL_CHECK_POINTERS, even a buffer that this rank doesn't use must be valid.
  const void *send = call.send != nullptr ? call.send : call.recv;
  void *recv = call.recv != nullptr ? call.recv : const_cast<void *>(call.send);
  switch (call.collective) {
    case COHORT_BROADCAST:
      return ncclBroadcast(send, recv, count, type, call.root, comm, stream);
    case COHORT_REDUCE:
      return ncclReduce(send, recv, count, type, op, call.root, comm, stream);
    case COHORT_ALLREDUCE:
      return ncclAllReduce(send, recv, count, type, op, comm, stream);
    case COHORT_ALLGATHER:
      return ncclAllGather(send, recv, count, type, comm, stream);
    case COHORT_REDUCE_SCATTER:
      return ncclReduceScatter(send, recv, count, type, op, comm, stream);
    case COHORT_GATHER:
      return newer().gather(send, recv, count, type, call.root, comm, stream);
    case COHORT_SCATTER:
      return newer().scatter(send, recv, count, type, call.root, comm, stream);
    default:
      return ncclInvalidArgument;
  }
}

}  // namespace cohort::nccl
