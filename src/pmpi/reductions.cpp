// The collectives that reduce. MPI demands the same count, type and operator of all ranks, so all may decide.
#include "pmpi/arithmetic.hpp"
#include "pmpi/buffers.hpp"
#include "pmpi/interception.hpp"

namespace cohort::pmpi {
namespace {

struct Operands {
  const void *send;
  size_t send_count;
  void *recv;  // NULL where this rank gets no result
  size_t recv_count;
};

class ReductionCall {
 public:
  ReductionCall(Communicator &c, MPI_Datatype type, MPI_Op op)
      : c_(c), type_(number_type_of(type)), op_(type_ != nullptr ? operator_for(op, *type_) : 0) {}

  bool is_taken(cohort_collective_t collective, MPI_Count count) const {
    return op_ != 0 && count >= 0 && c_.takes(collective, static_cast<size_t>(count) * type_->size);
  }

  // Calls call(send, recv, dtype, op) on operands in Cohort's format.
  template <class Call>
  void run(const Operands &operands, Call call) const {
    if (type_->pair_format != nullptr) return run_on_pairs(operands, call);
    check(call(operands.send, operands.recv, type_->dtype, op_));
  }

  // In place, MPI leaves a rank's block at the start of the buffer, and Cohort where it was: from element `first`.
  template <class Call>
  void run_scattering(const Operands &operands, size_t first, Call call) const {
    if (operands.send != operands.recv || type_->pair_format != nullptr) return run(operands, call);
    const size_t offset = first * type_->size;
    check(call(operands.send, displaced(operands.recv, static_cast<MPI_Aint>(offset)), type_->dtype, op_));
    move_to_start(operands.recv, offset, operands.recv_count * type_->size, c_.handle());
  }

 private:
  template <class Call>
  [[gnu::noinline]] void run_on_pairs(Operands operands, Call call) const {
    const size_t wide_size = cohort_dtype_size(type_->dtype);
    const size_t results = operands.recv != nullptr ? operands.recv_count : 0;
    const OwnedBytes scratch = allocate_bytes(2 * operands.send_count + results, wide_size);
    std::byte *const send = scratch.get();
    std::byte *const packed = send + operands.send_count * wide_size;
    std::byte *const recv = results != 0 ? packed + operands.send_count * wide_size : nullptr;
    pack(operands.send, operands.send_count, *type_, packed, c_.handle());
    type_->pair_format->widen(packed, send, operands.send_count);
    check(call(send, recv, type_->dtype, op_));
    type_->pair_format->narrow(recv, packed, results);
    unpack(packed, operands.recv, results, *type_, c_.handle());
  }

  Communicator &c_;
  const Type *type_;
  cohort_op_t op_;
};

const void *input(const void *send, const void *recv) { return send == MPI_IN_PLACE ? recv : send; }

bool reduce(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op, int root) {
  const bool is_root = c.rank() == root;
  const ReductionCall reduction(c, type, op);
  if (!c.has_rank(root) || (is_root ? recv : send) == MPI_IN_PLACE || !reduction.is_taken(COHORT_REDUCE, count)) {
    return false;
  }
  const auto length = static_cast<size_t>(count);
  reduction.run({input(send, recv), length, is_root ? recv : nullptr, length},
                [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                  return cohort_reduce(from, to, length, dtype, how, root, group, nullptr);
                });
  return true;
}

// Allreduce and the scans.
template <cohort_collective_t collective, auto function>
bool reduce_everywhere(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  const ReductionCall reduction(c, type, op);
  if (recv == MPI_IN_PLACE || !reduction.is_taken(collective, count)) return false;
  const bool gets_result = collective != COHORT_EXSCAN || c.rank() != 0;
  const auto length = static_cast<size_t>(count);
  reduction.run({input(send, recv), length, gets_result ? recv : nullptr, length},
                [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                  return function(from, to, length, dtype, how, group, nullptr);
                });
  return true;
}

constexpr auto allreduce = reduce_everywhere<COHORT_ALLREDUCE, cohort_allreduce>;
constexpr auto scan = reduce_everywhere<COHORT_SCAN, cohort_scan>;
constexpr auto exscan = reduce_everywhere<COHORT_EXSCAN, cohort_exscan>;

bool reduce_scatter(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  const ReductionCall reduction(c, type, op);
  if (recv == MPI_IN_PLACE || !reduction.is_taken(COHORT_REDUCE_SCATTER, count)) return false;
  const auto length = static_cast<size_t>(count);
  reduction.run_scattering({input(send, recv), length * static_cast<size_t>(c.size()), recv, length},
                           length * static_cast<size_t>(c.rank()),
                           [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                             return cohort_reduce_scatter(from, to, length, dtype, how, group, nullptr);
                           });
  return true;
}

bool reduce_scatterv(Communicator &c, const void *send, void *recv, Integers counts, MPI_Datatype type, MPI_Op op) {
  const ReductionCall reduction(c, type, op);
  const std::optional<size_t> total = counts.sum(c.size());
  if (!total || recv == MPI_IN_PLACE ||
      !reduction.is_taken(COHORT_REDUCE_SCATTERV, static_cast<MPI_Count>(*total) / c.size())) {
    return false;
  }
  size_t *lengths = c.layout(0).data();
  for (int i = 0; i < c.size(); ++i) lengths[i] = static_cast<size_t>(counts[i]);
  reduction.run_scattering({input(send, recv), *total, recv, lengths[c.rank()]}, counts.sum(c.rank()).value_or(0),
                           [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                             return cohort_reduce_scatterv(from, to, lengths, dtype, how, group, nullptr);
                           });
  return true;
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// A classic call on one rank may match one with large counts on another, so both kinds must be taken.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define COHORT_REDUCTION(name, take, Counts)                                                            \
  COHORT_ENTRY int MPI_##name(const void *send, void *recv, Counts count, MPI_Datatype type, MPI_Op op, \
                              MPI_Comm comm) {                                                          \
    return intercept<take, PMPI_##name>(comm, send, recv, count, type, op);                             \
  }
#define COHORT_REDUCTIONS(kind, Count)                                                                                 \
  COHORT_REDUCTION(Allreduce##kind, allreduce, Count)                                                                  \
  COHORT_REDUCTION(Scan##kind, scan, Count)                                                                            \
  COHORT_REDUCTION(Exscan##kind, exscan, Count)                                                                        \
  COHORT_REDUCTION(Reduce_scatter_block##kind, reduce_scatter, Count)                                                  \
  COHORT_REDUCTION(Reduce_scatter##kind, reduce_scatterv, const Count *)                                               \
  COHORT_ENTRY int MPI_Reduce##kind(const void *send, void *recv, Count count, MPI_Datatype type, MPI_Op op, int root, \
                                    MPI_Comm comm) {                                                                   \
    return intercept<reduce, PMPI_Reduce##kind>(comm, send, recv, count, type, op, root);                              \
  }

COHORT_REDUCTIONS(, int)
#if MPI_VERSION >= 4
COHORT_REDUCTIONS(_c, MPI_Count)
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
