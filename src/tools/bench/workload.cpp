#include "tools/bench/workload.hpp"

#include <algorithm>
#include <climits>
#include <vector>

#include "support/cache_line.hpp"
#include "tools/bench/buffer.hpp"
#include "tools/bench/sequence.hpp"

namespace cohort::bench {
namespace {

// Each rank's block, back to back.
struct Blocks {
  Blocks(const Case &row, int rank, int size) {
    // Where both buffers have blocks, a pair of ranks must agree on theirs; in place, it must be the same both ways.
    const int shift = row.operation->has(sends_blocks) && row.operation->has(receives_blocks) ? rank : 0;
    const size_t spread = row.operation->has(uneven) ? row.count / 2 : 0;
    for (int peer = 0; peer < size; ++peer) {
      const int place = (peer + shift) % size;
      const bool paired = (place ^ 1) < size;
      counts.push_back(!paired ? row.count : place % 2 == 0 ? row.count - spread : row.count + spread);
      offsets.push_back(total);
      mpi_counts.push_back(static_cast<int>(counts.back()));
      mpi_offsets.push_back(static_cast<int>(total));
      total += counts.back();
    }
  }

  std::vector<size_t> counts, offsets;
  std::vector<int> mpi_counts, mpi_offsets;
  size_t total = 0;
};

Sequence input_of(const Case &row, const Job &job) {
  return row.operation->has(reduces) ? Sequence::input(*row.type, *row.op, job.rank, job.size)
                                     : Sequence::to_move(*row.type);
}

Sequence result_of(const Case &row, const Job &job) {
  const Operation &operation = *row.operation;
  if (!operation.has(reduces)) return Sequence::to_move(*row.type);
  const int ranks = operation.has(up_to_self) ? job.rank + 1 : operation.has(below_self) ? job.rank : job.size;
  return Sequence::reduced(*row.type, *row.op, std::max(ranks, 1), job.size);
}

class RepeatedOperation final : public Workload {
 public:
  RepeatedOperation(const Case &row, size_t calls, const Job &job)
      : row_(row),
        operation_(*row.operation),
        gpu_(job.gpu ? &*job.gpu : nullptr),
        nccl_(job.nccl.get()),
        rank_(job.rank),
        size_(job.size),
        element_size_(cohort_dtype_size(row.type->dtype)),
        blocks_(row, rank_, size_),
        input_(input_of(row, job)),
        result_(result_of(row, job)),
        send_bytes_(padded_bytes(sends_blocks)),
        stride_(row.in_place ? padded_bytes(sends_blocks | receives_blocks)
                             : send_bytes_ + padded_bytes(receives_blocks)),
        buffer_(calls * stride_, gpu_),
        calls_(calls),
        arguments_{.group = job.group,
                   .dtype = row.type->dtype,
                   .op = row.op->op,
                   .count = blocks_.counts[rank_],
                   .counts = blocks_.counts.data(),
                   .offsets = blocks_.offsets.data(),
                   .mpi_type = row.type->mpi,
                   .mpi_op = row.op->mpi,
                   .mpi_count = blocks_.mpi_counts[rank_],
                   .mpi_counts = blocks_.mpi_counts.data(),
                   .mpi_offsets = blocks_.mpi_offsets.data(),
                   .in_place = row.in_place,
                   .request = row.request,
                   .drop_in = row.drop_in} {}

  bool mpi_has_equivalent() const override {
    if (operation_.has(no_data)) return true;
    if (operation_.has(reduces) && (row_.op->mpi_families & row_.type->family) == 0) return false;
    return row_.type->mpi != MPI_DATATYPE_NULL && row_.total_bytes(size_) / element_size_ <= INT_MAX;
  }

  bool nccl_has_equivalent() const override {
    return nccl_ != nullptr && nccl_->has_equivalent(operation_, arguments_);
  }

  size_t calls() const override { return calls_.size(); }

  void prepare(Side side, size_t first_turn) override {
    ++runs_;
    for (size_t i = 0; i < calls_.size(); ++i) {
      const Role role = operation_.role(rank_, size_, first_turn + i);
      calls_[i] = {role.sends ? buffer_.at(send_offset(i)) : nullptr,
                   role.receives ? buffer_.at(recv_offset(i, side)) : nullptr, role};
      // An MPI that copies once leaves these lines in a peer's cache, and whoever wrote them next would pay for that.
      if (role.receives) buffer_.wipe(recv_offset(i, side), count_if(receives_blocks) * element_size_);
      if (role.sends) write_input(i);
    }
  }

  void run(Side side) override {
    if (side == Side::cohort) {
      for (const Call &call : calls_) require(operation_.cohort(call, arguments_));
    } else if (side == Side::nccl) {
      for (const Call &call : calls_) nccl_->call(operation_, call, arguments_);
    } else if (gpu_ == nullptr) {
      for (const Call &call : calls_) operation_.mpi(call, arguments_);
    } else {
      for (size_t i = 0; i < calls_.size(); ++i) stage_for_mpi(i);
    }
    if (gpu_ != nullptr) gpu_->synchronize();
  }

  uint64_t count_wrong(Side side) const override {
    if (operation_.has(below_self) && rank_ == 0) return 0;  // MPI leaves this result undefined
    uint64_t wrong = 0;
    for (size_t i = 0; i < calls_.size(); ++i) {
      if (calls_[i].role.receives) wrong += count_wrong_in(i, side);
    }
    return wrong;
  }

 private:
  // As a program does whose MPI may not take device pointers.
  void stage_for_mpi(size_t call) const {
    const Role &role = calls_[call].role;
    const size_t send = send_offset(call);
    const size_t recv = recv_offset(call, Side::mpi);
    if (role.sends) buffer_.download(send, count_if(sends_blocks) * element_size_);
    operation_.mpi(
        {role.sends ? buffer_.on_host(send) : nullptr, role.receives ? buffer_.on_host(recv) : nullptr, role},
        arguments_);
    if (role.receives) buffer_.upload(recv, count_if(receives_blocks) * element_size_);
  }

  size_t count_if(unsigned blocks) const { return operation_.has(blocks) ? blocks_.total : blocks_.counts[rank_]; }
  // Never 0: MPICH refuses two buffers at one address, even empty ones.
  size_t padded_bytes(unsigned if_blocks) const {
    return round_up(std::max<size_t>(count_if(if_blocks), 1) * element_size_, line_bytes);
  }
  size_t block_offset(int rank) const { return blocks_.offsets[rank] * element_size_; }

  size_t send_offset(size_t call) const {
    const bool own_block = row_.in_place && operation_.has(receives_blocks) && !operation_.has(sends_blocks);
    return call * stride_ + (own_block ? block_offset(rank_) : 0);
  }

  size_t recv_offset(size_t call, Side side) const {
    if (!row_.in_place) return call * stride_ + send_bytes_;
    // MPI's in-place reduce-scatter leaves its result at the start.
    const bool own_block = operation_.has(sends_blocks) && !operation_.has(receives_blocks) &&
                           !(side == Side::mpi && operation_.has(reduces));
    return call * stride_ + (own_block ? block_offset(rank_) : 0);
  }

  // Differs by run, call, sender and addressee, so that stale or misplaced data shows. In a reduction each rank has a
  // sequence of its own, and all must be at the same phase.
  size_t phase(size_t call, int from, int to) const {
    const size_t sender = operation_.has(reduces) ? 0 : from;
    const size_t addressee = operation_.has(sends_blocks) ? to : 0;
    return 389 * runs_ + call + 131 * sender + 37 * addressee;
  }

  void write_input(size_t call) {
    if (!operation_.has(sends_blocks)) {
      buffer_.fill(send_offset(call), arguments_.count, input_, phase(call, rank_, 0));
      return;
    }
    for (int to = 0; to < size_; ++to) {
      buffer_.fill(send_offset(call) + block_offset(to), blocks_.counts[to], input_, phase(call, rank_, to));
    }
  }

  uint64_t count_wrong_in(size_t call, Side side) const {
    const size_t start = recv_offset(call, side);
    if (!operation_.has(receives_blocks)) {
      return buffer_.count_wrong(start, arguments_.count, result_, phase(call, calls_[call].role.from, rank_));
    }
    uint64_t wrong = 0;
    for (int from = 0; from < size_; ++from) {
      wrong += buffer_.count_wrong(start + block_offset(from), blocks_.counts[from], result_, phase(call, from, rank_));
    }
    return wrong;
  }

  const Case &row_;
  const Operation &operation_;
  const Gpu *gpu_;
  const Nccl *nccl_;
  int rank_;
  int size_;
  size_t element_size_;
  Blocks blocks_;
  Sequence input_;
  Sequence result_;
  size_t send_bytes_;
  size_t stride_;  // from one call's buffers to the next one's
  Buffer buffer_;
  std::vector<Call> calls_;
  Arguments arguments_;
  size_t runs_ = 0;
};

}  // namespace

size_t calls_for(size_t buffer_bytes, size_t most) {
  constexpr size_t cached_bytes = size_t{128} << 10;
  return std::clamp<size_t>(cached_bytes / std::max<size_t>(buffer_bytes, 1), 1, most);
}

std::unique_ptr<Workload> repeat_operation(const Case &row, size_t calls, const Job &job) {
  if (row.operation->workload != nullptr) return row.operation->workload(row, calls, job);
  return std::make_unique<RepeatedOperation>(row, calls, job);
}

}  // namespace cohort::bench
