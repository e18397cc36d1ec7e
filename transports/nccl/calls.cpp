#include "transports/nccl/calls.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>

#include "support/collective_traits.hpp"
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
  size_t scalars = 0;  // in an element
  ncclRedOp_t op = ncclSum;
};

std::optional<Arithmetic> arithmetic_of(const cohort_call_t &call) {
  if (call.op == 0) return Arithmetic{.scalars = call.element_size};
  const auto *type = std::ranges::find(types, call.dtype, &Type::dtype);
  if (type == types.end() || call.op < COHORT_SUM || call.op > type->last_op) return std::nullopt;
  // NCCL rounds these at each hop, which Cohort allows only in the collectives that NCCL has by name.
  const bool is_half = call.dtype == COHORT_FLOAT16 || call.dtype == COHORT_BFLOAT16;
  if (is_half && call.collective == COHORT_REDUCE_SCATTERV) return std::nullopt;
  return Arithmetic{type->scalar, type->scalars, operators[static_cast<size_t>(call.op - COHORT_SUM)]};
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

// A v form is one rooted collective for each block. Not ncclAlltoAll: it can't work in place, and a rank doesn't know
// whether another does.
std::optional<Operation::Kind> kind_of(cohort_collective_t collective) {
  switch (collective) {
    case COHORT_BROADCAST:
    case COHORT_ALLGATHERV:
      return Operation::broadcast;
    case COHORT_REDUCE:
    case COHORT_REDUCE_SCATTERV:
      return Operation::reduce;
    case COHORT_ALLREDUCE:
      return Operation::allreduce;
    case COHORT_ALLGATHER:
      return Operation::allgather;
    case COHORT_REDUCE_SCATTER:
      return Operation::reduce_scatter;
    case COHORT_GATHER:
      return newer().gather != nullptr ? std::optional(Operation::gather) : std::nullopt;
    case COHORT_SCATTER:
      return newer().scatter != nullptr ? std::optional(Operation::scatter) : std::nullopt;
    default:
      return std::nullopt;
  }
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

uint64_t collectives() {
  uint64_t bits = 0;
  for (const CollectiveTraits &traits : collective_traits) {
    if (kind_of(traits.collective)) bits |= COHORT_COLLECTIVE_BIT(traits.collective);
  }
  return bits;
}

bool takes(const cohort_call_t &call) { return kind_of(call.collective) && arithmetic_of(call); }

void append(std::vector<Operation> &operations, const cohort_call_t &call, int rank, int ranks) {
  const std::optional<Operation::Kind> kind = kind_of(call.collective);
  const std::optional<Arithmetic> arithmetic = arithmetic_of(call);
  if (!kind || !arithmetic) fail(COHORT_ERR_UNSUPPORTED, "NCCL was given a collective that it doesn't take");
  const auto add = [&, kind = *kind, arithmetic = *arithmetic](int root, const void *from, void *to, size_t count) {
    if (count == 0) return;
    // With NCCL_CHECK_POINTERS, even a buffer that this rank doesn't use must be valid.
    operations.push_back({kind, root, from != nullptr ? from : to, to != nullptr ? to : const_cast<void *>(from),
                          count * arithmetic.scalars, arithmetic.type, arithmetic.op, call.stream, nullptr});
  };
  if (!traits_of(call.collective).varies) return add(call.root, call.send, call.recv, call.count);

  const bool gathers = call.collective == COHORT_ALLGATHERV;
  const size_t *counts = gathers ? call.recv_counts : call.send_counts;
  const size_t *offsets = gathers ? call.recv_offsets : call.send_offsets;
  for (int root = 0; root < ranks; ++root) {
    if (counts[root] == 0) continue;
    const size_t offset = offsets[root] * call.element_size;
    if (gathers) {
      add(root, root == rank ? call.send : nullptr, static_cast<std::byte *>(call.recv) + offset, counts[root]);
    } else {
      add(root, static_cast<const std::byte *>(call.send) + offset, root == rank ? call.recv : nullptr, counts[root]);
    }
  }
}

ncclResult_t enqueue(const Operation &operation, ncclComm_t comm) {
  const auto &[kind, peer, from, to, count, type, op, handle, transfer] = operation;
  auto *const stream = static_cast<cudaStream_t>(handle);
  switch (kind) {
    case Operation::broadcast:
      return ncclBroadcast(from, to, count, type, peer, comm, stream);
    case Operation::reduce:
      return ncclReduce(from, to, count, type, op, peer, comm, stream);
    case Operation::allreduce:
      return ncclAllReduce(from, to, count, type, op, comm, stream);
    case Operation::allgather:
      return ncclAllGather(from, to, count, type, comm, stream);
    case Operation::reduce_scatter:
      return ncclReduceScatter(from, to, count, type, op, comm, stream);
    case Operation::gather:
      return newer().gather(from, to, count, type, peer, comm, stream);
    case Operation::scatter:
      return newer().scatter(from, to, count, type, peer, comm, stream);
    case Operation::send:
      return ncclSend(from, count, type, peer, comm, stream);
    case Operation::recv:
      return ncclRecv(to, count, type, peer, comm, stream);
  }
  return ncclInvalidArgument;
}

}  // namespace cohort::nccl
