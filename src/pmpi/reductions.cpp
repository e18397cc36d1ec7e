// The collectives that reduce. MPI demands the same count, type and operator of all ranks, so all may decide.
#include "pmpi/arithmetic.hpp"
#include "pmpi/buffers.hpp"
#include "pmpi/interception.hpp"

namespace cohort::pmpi {
namespace {

struct Operands {
  const void *send;
  size_t send_count;
  void *recv;
  size_t recv_count;  // 0 where this rank gets no result
  bool is_in_place;   // by MPI_IN_PLACE, so `send` is the receive buffer
};

Operands operands_of(const void *send, size_t send_count, void *recv, size_t recv_count, bool gets_result = true) {
  const bool is_in_place = send == MPI_IN_PLACE;
  return {is_in_place ? recv : send, send_count, recv, gets_result ? recv_count : 0, is_in_place};
}

class ReductionCall {
 public:
  ReductionCall(Communicator &c, MPI_Datatype type, MPI_Op op)
      : c_(c), type_(number_type_of(type)), given_op_(op), op_(type_ != nullptr ? operator_for(op, *type_) : 0) {}

  Way way_of(cohort_collective_t collective, MPI_Count count) const {
    if (count < 0) return Way::invalid;
    if (op_ == 0) return is_predefined_operator(given_op_) ? Way::other_type : Way::own_operator;
    return c_.way_of(collective, static_cast<size_t>(count) * type_->size);
  }

  // Of a call that is taken. A derived type's handle may later stand for another, and a repeat isn't counted.
  void remember_allreduce(MPI_Datatype type, MPI_Count count) const {
    constexpr MPI_Count longest = 4096;
    if (count == 0 || count > longest || type_->handle != type || type_->pair_format != nullptr || summary::is_wanted)
      return;
    const auto length = static_cast<int>(count);
    c_.known_allreduce(length) = {
        type, given_op_, length, static_cast<uint32_t>(static_cast<size_t>(count) * type_->size), type_->dtype, op_};
  }

  // Calls call(send, recv, dtype, op) on operands in Cohort's format. In place, MPI wants a rank's block of a
  // reduce-scatter at the start of the buffer, and Cohort leaves it where it was. `is_first` says that the two agree.
  template <class Call>
  void run(const Operands &operands, Call call, bool is_first = true) const {
    const auto extent = static_cast<size_t>(type_->extent);
    const Span send(operands.send, operands.send_count * extent);
    const Span recv(operands.recv, operands.recv_count * extent);
    if (operands.is_in_place) require_buffers(c_, {}, send);
    const bool is_copied = operands.is_in_place ? !is_first : needs_copy(c_, send, recv);
    if (type_->pair_format != nullptr) return run_on_pairs(operands, call);
    if (is_copied) return run_into_copy(operands, call);
    check(call(operands.send, operands.recv_count != 0 ? operands.recv : nullptr, type_->dtype, op_));
  }

 private:
  template <class Call>
  [[gnu::noinline]] void run_into_copy(Operands operands, Call call) const {
    const OwnedBytes result = allocate_bytes(operands.recv_count, type_->size);
    check(call(operands.send, result.get(), type_->dtype, op_));
    unpack(result.get(), operands.recv, operands.recv_count, *type_, c_.handle());
  }

  template <class Call>
  [[gnu::noinline]] void run_on_pairs(Operands operands, Call call) const {
    const size_t wide_size = cohort_dtype_size(type_->dtype);
    const size_t results = operands.recv_count;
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
  MPI_Op given_op_;
  cohort_op_t op_;
};

Way reduce(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op, int root) {
  const bool is_root = c.rank() == root;
  if (!c.has_rank(root) || (is_root ? recv : send) == MPI_IN_PLACE) return Way::invalid;
  const ReductionCall reduction(c, type, op);
  if (const Way way = reduction.way_of(COHORT_REDUCE, count); way != Way::taken) return way;
  const auto length = static_cast<size_t>(count);
  reduction.run(operands_of(send, length, recv, length, is_root),
                [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                  return cohort_reduce(from, to, length, dtype, how, root, group, nullptr);
                });
  return Way::taken;
}

// Allreduce and the scans.
template <cohort_collective_t collective, auto function>
Way reduce_everywhere(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  if (recv == MPI_IN_PLACE) return Way::invalid;
  const ReductionCall reduction(c, type, op);
  if (const Way way = reduction.way_of(collective, count); way != Way::taken) return way;
  if (collective == COHORT_ALLREDUCE) reduction.remember_allreduce(type, count);
  const auto length = static_cast<size_t>(count);
  reduction.run(operands_of(send, length, recv, length, collective != COHORT_EXSCAN || c.rank() != 0),
                [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
                  return function(from, to, length, dtype, how, group, nullptr);
                });
  return Way::taken;
}

constexpr auto allreduce = reduce_everywhere<COHORT_ALLREDUCE, cohort_allreduce>;
constexpr auto scan = reduce_everywhere<COHORT_SCAN, cohort_scan>;
constexpr auto exscan = reduce_everywhere<COHORT_EXSCAN, cohort_exscan>;

Way reduce_scatter(Communicator &c, const void *send, void *recv, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  if (recv == MPI_IN_PLACE) return Way::invalid;
  const ReductionCall reduction(c, type, op);
  if (const Way way = reduction.way_of(COHORT_REDUCE_SCATTER, count); way != Way::taken) return way;
  const auto length = static_cast<size_t>(count);
  reduction.run(
      operands_of(send, length * static_cast<size_t>(c.size()), recv, length),
      [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
        return cohort_reduce_scatter(from, to, length, dtype, how, group, nullptr);
      },
      c.rank() == 0);
  return Way::taken;
}

Way reduce_scatterv(Communicator &c, const void *send, void *recv, Integers counts, MPI_Datatype type, MPI_Op op) {
  const std::optional<size_t> total = counts.sum(c.size());
  if (!total || recv == MPI_IN_PLACE) return Way::invalid;
  const ReductionCall reduction(c, type, op);
  const auto mean = static_cast<MPI_Count>(mean_block(*total, c));
  if (const Way way = reduction.way_of(COHORT_REDUCE_SCATTERV, mean); way != Way::taken) return way;
  size_t *lengths = c.layout(0).data();
  for (int i = 0; i < c.size(); ++i) lengths[i] = static_cast<size_t>(counts[i]);
  reduction.run(
      operands_of(send, *total, recv, lengths[c.rank()]),
      [=, group = c.group()](const void *from, void *to, cohort_dtype_t dtype, cohort_op_t how) {
        return cohort_reduce_scatterv(from, to, lengths, dtype, how, group, nullptr);
      },
      counts.sum(c.rank()) == size_t{0});
  return Way::taken;
}

// Whether the buffers are there, and apart, as MPI_IN_PLACE is from any. They are not empty.
bool are_plain(const void *send, const void *recv, size_t bytes) {
  const uintptr_t distance = reinterpret_cast<uintptr_t>(send) - reinterpret_cast<uintptr_t>(recv);
  return send != nullptr && recv != nullptr && recv != MPI_IN_PLACE && distance + bytes - 1 >= 2 * bytes - 1;
}

[[gnu::cold, gnu::noinline]] int fail_allreduce(cohort_result_t result, MPI_Comm comm) {
  try {
    raise_result(result);
  } catch (...) {
    return fail_call(COHORT_ALLREDUCE, comm, &directory::look_up(comm));
  }
}

// A solver's sums are the commonest call, and the shortest. One that repeats an earlier one has nothing to look up.
[[gnu::always_inline]] inline int repeat_allreduce(const void *send, void *recv, int count, MPI_Datatype type,
                                                   MPI_Op op, MPI_Comm comm) {
  if (directory::Entry *entry = directory::cached(comm); entry != nullptr && entry->communicator) {
    Communicator &c = *entry->communicator;
    const KnownAllreduce &known = c.known_allreduce(count);
    if (known.count == count && known.type == type && known.op == op && c.had_the_last_call() &&
        are_plain(send, recv, known.bytes)) [[likely]] {
      const cohort_result_t result =
          cohort_allreduce(send == MPI_IN_PLACE ? recv : send, recv, static_cast<size_t>(count), known.dtype, known.how,
                           c.shared_group().handle(), nullptr);
      return result == COHORT_SUCCESS ? MPI_SUCCESS : fail_allreduce(result, comm);
    }
  }
  return intercept<COHORT_ALLREDUCE, allreduce, PMPI_Allreduce>(comm, send, recv, count, type, op);
}

}  // namespace
}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// A classic call on one rank may match one with large counts on another, so both kinds must be taken.
// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define COHORT_REDUCTION(name, collective, take, Counts)                                                             \
  COHORT_COLLECTIVE(name, collective, take,                                                                          \
                    (const void *send, void *recv, Counts count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), send, \
                    recv, count, type, op)
#define COHORT_REDUCTIONS(kind, Count)                                                                                \
  COHORT_REDUCTION(Scan##kind, COHORT_SCAN, scan, Count)                                                              \
  COHORT_REDUCTION(Exscan##kind, COHORT_EXSCAN, exscan, Count)                                                        \
  COHORT_REDUCTION(Reduce_scatter_block##kind, COHORT_REDUCE_SCATTER, reduce_scatter, Count)                          \
  COHORT_REDUCTION(Reduce_scatter##kind, COHORT_REDUCE_SCATTERV, reduce_scatterv, const Count *)                      \
  COHORT_COLLECTIVE(                                                                                                  \
      Reduce##kind, COHORT_REDUCE, reduce,                                                                            \
      (const void *send, void *recv, Count count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm), send, recv, \
      count, type, op, root)

COHORT_CHAIN(Allreduce)
COHORT_ENTRY int MPI_Allreduce(const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return repeat_allreduce(send, recv, count, type, op, comm);
}

COHORT_REDUCTIONS(, int)
#if MPI_VERSION >= 4
COHORT_REDUCTION(Allreduce_c, COHORT_ALLREDUCE, allreduce, MPI_Count)
COHORT_REDUCTIONS(_c, MPI_Count)
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
