#include "collectives/runner_oob.hpp"

#include <cstring>

namespace cohort::collectives {

using Operation = bootstrap::Oob::Operation;

InternalArguments arguments_of(const Operation &operation, int rank) {
  InternalArguments arguments{.collective = COHORT_ALLREDUCE,
                              .send = operation.data,
                              .recv = operation.data,
                              .count = operation.bytes,
                              .in_place = true};
  switch (operation.kind) {
    case Operation::max:
    case Operation::sum:
      arguments.count /= sizeof(int64_t);
      arguments.dtype = COHORT_INT64;
      arguments.op = operation.kind == Operation::max ? COHORT_MAX : COHORT_SUM;
      break;
    case Operation::broadcast:
      arguments.collective = COHORT_BROADCAST;
      arguments.root = operation.root;
      arguments.in_place = rank == operation.root;
      if (!arguments.in_place) arguments.send = nullptr;
      break;
    case Operation::allgather:
      arguments.collective = COHORT_ALLGATHER;
      arguments.send = static_cast<std::byte *>(operation.data) + operation.bytes * static_cast<size_t>(rank);
      break;
    case Operation::alltoall:
      arguments.collective = COHORT_ALLTOALL;
      break;
  }
  return arguments;
}

RunnerOob::~RunnerOob() {
  task_ = {};
  if (!results_.empty()) memory_.quarantine();
}

void RunnerOob::start(const Operation &operation) {
  const bool per_rank = operation.kind == Operation::allgather || operation.kind == Operation::alltoall;
  const size_t bytes = operation.bytes * (per_rank ? static_cast<size_t>(size_) : 1);
  Operation copy = operation;
  copy.data = std::memcpy(memory_.reserve(bytes), operation.data, bytes);
  call_ = internal_call(arguments_of(copy, rank_), signature_);
  task_ = host_.run(call_);
  results_ = {static_cast<std::byte *>(operation.data), bytes};
}

bool RunnerOob::test() {
  if (!task_.advance()) return false;
  task_ = {};
  if (!results_.empty()) std::memcpy(results_.data(), call_.recv, results_.size());
  results_ = {};
  return true;
}

}  // namespace cohort::collectives
