#include "transports/mpi/collectives.hpp"

#include <cstring>

#include "support/collective_traits.hpp"
#include "support/error.hpp"
#include "support/quarantine.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::mpi {
namespace {

constexpr size_t kept_bytes = size_t{1} << 20;

// Only unsigned arithmetic is sure to wrap, and only signed integers are sure to be ordered rightly.
MPI_Datatype reduced_type(const cohort_call_t &call) {
  const bool is_wide = call.element_size == sizeof(uint64_t);
  if (call.dtype == COHORT_FLOAT32 || call.dtype == COHORT_FLOAT64) return is_wide ? MPI_DOUBLE : MPI_FLOAT;
  if (call.op == COHORT_MIN || call.op == COHORT_MAX) return is_wide ? MPI_INT64_T : MPI_INT32_T;
  return is_wide ? MPI_UINT64_T : MPI_UINT32_T;
}

MPI_Op operator_of(const cohort_call_t &call) {
  const std::pair<cohort_op_t, MPI_Op> operators[] = {
      {COHORT_SUM, MPI_SUM},   {COHORT_PROD, MPI_PROD}, {COHORT_MIN, MPI_MIN},  {COHORT_MAX, MPI_MAX},
      {COHORT_BAND, MPI_BAND}, {COHORT_BOR, MPI_BOR},   {COHORT_BXOR, MPI_BXOR}};
  for (const auto &[ours, theirs] : operators) {
    if (ours == call.op) return theirs;
  }
  return MPI_OP_NULL;
}

}  // namespace

// MPI can't call a collective off, and may go on reading the copy.
Collectives::~Collectives() {
  if (request_ != MPI_REQUEST_NULL) quarantine(copy_.release());
}

uint64_t Collectives::offered() {
  uint64_t bits = 0;
  for (const CollectiveTraits &traits : collective_traits) {
    if (traits.has_native) bits |= COHORT_COLLECTIVE_BIT(traits.collective);
  }
  return bits;
}

// MPI_IN_PLACE would have to be passed by all ranks or none, and here each decides for itself.
const void *Collectives::input(const cohort_call_t &call) {
  if (call.in_place == 0) return call.send;
  const bool per_rank = call.collective == COHORT_ALLTOALL || call.collective == COHORT_REDUCE_SCATTER;
  const size_t bytes = call.count * call.element_size * (per_rank ? static_cast<size_t>(site_.size) : 1);
  if (bytes > copy_bytes_) {
    copy_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    copy_bytes_ = bytes;
  }
  return std::memcpy(copy_.get(), call.send, bytes);
}

void Collectives::start(const cohort_call_t &call, MPI_Comm comm) {
  const auto count = static_cast<int>(call.count);
  const auto bytes = static_cast<int>(call.count * call.element_size);
  switch (call.collective) {
    case COHORT_BARRIER:
      return check(PMPI_Ibarrier(comm, &request_), "MPI_Ibarrier");
    case COHORT_BROADCAST:
      if (site_.rank == call.root && call.in_place == 0) std::memcpy(call.recv, call.send, static_cast<size_t>(bytes));
      return check(PMPI_Ibcast(call.recv, bytes, MPI_BYTE, call.root, comm, &request_), "MPI_Ibcast");
    case COHORT_REDUCE:
      return check(PMPI_Ireduce(input(call), call.recv, count, reduced_type(call), operator_of(call), call.root, comm,
                                &request_),
                   "MPI_Ireduce");
    case COHORT_ALLREDUCE:
      return check(
          PMPI_Iallreduce(input(call), call.recv, count, reduced_type(call), operator_of(call), comm, &request_),
          "MPI_Iallreduce");
    case COHORT_SCAN:
      return check(PMPI_Iscan(input(call), call.recv, count, reduced_type(call), operator_of(call), comm, &request_),
                   "MPI_Iscan");
    case COHORT_GATHER:
      return check(PMPI_Igather(input(call), bytes, MPI_BYTE, call.recv, bytes, MPI_BYTE, call.root, comm, &request_),
                   "MPI_Igather");
    case COHORT_SCATTER:
      return check(PMPI_Iscatter(call.send, bytes, MPI_BYTE, call.in_place != 0 ? MPI_IN_PLACE : call.recv, bytes,
                                 MPI_BYTE, call.root, comm, &request_),
                   "MPI_Iscatter");
    case COHORT_ALLGATHER:
      return check(PMPI_Iallgather(input(call), bytes, MPI_BYTE, call.recv, bytes, MPI_BYTE, comm, &request_),
                   "MPI_Iallgather");
    case COHORT_ALLTOALL:
      return check(PMPI_Ialltoall(input(call), bytes, MPI_BYTE, call.recv, bytes, MPI_BYTE, comm, &request_),
                   "MPI_Ialltoall");
    case COHORT_REDUCE_SCATTER:
      return check(PMPI_Ireduce_scatter_block(input(call), call.recv, count, reduced_type(call), operator_of(call),
                                              comm, &request_),
                   "MPI_Ireduce_scatter_block");
    default:
      fail(COHORT_ERR_UNSUPPORTED, "the transport mpi doesn't offer this collective");
  }
}

bool Collectives::is_done() {
  int done = 0;
  check(PMPI_Test(&request_, &done, MPI_STATUS_IGNORE), "MPI_Test");
  if (done != 0 && copy_bytes_ > kept_bytes) {
    copy_.reset();
    copy_bytes_ = 0;
  }
  return done != 0;
}

}  // namespace cohort::mpi
