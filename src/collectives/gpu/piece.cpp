#include "collectives/gpu/piece.hpp"

#include <algorithm>
#include <utility>

namespace cohort::collectives {
namespace {

// Whether the receive buffer must stay as it is.
bool has_no_output(const Call &call, int rank) {
  if (call.collective == COHORT_EXSCAN) return rank == 0 && !call.reduction.has_identity();
  return call.in_place != 0 && call.traits().send.users == Side::root;
}

}  // namespace

CallBuffer::CallBuffer(const Call &call, const void *base, size_t blocks, const size_t *counts, const size_t *offsets)
    : base_(static_cast<std::byte *>(const_cast<void *>(base))),
      blocks_(base != nullptr ? blocks : 0),
      count_(call.count),
      element_size_(call.element_size),
      counts_(counts),
      offsets_(offsets) {}

CallBuffer CallBuffer::sent_by(const Call &call, int ranks) {
  return {call, call.send, call.traits().send.per_rank ? static_cast<size_t>(ranks) : 1, call.send_counts,
          call.send_offsets};
}

CallBuffer CallBuffer::received_by(const Call &call, int ranks) {
  return {call, call.recv, call.traits().recv.per_rank ? static_cast<size_t>(ranks) : 1, call.recv_counts,
          call.recv_offsets};
}

const void *CallBuffer::first_element() const {
  for (size_t block = 0; block < blocks_; ++block) {
    if (count_of(block) != 0) return address(block, 0);
  }
  return nullptr;
}

size_t CallBuffer::longest_block() const {
  size_t longest = 0;
  for (size_t block = 0; block < blocks_; ++block) longest = std::max(longest, count_of(block));
  return longest;
}

size_t CallBuffer::bytes(Slice slice) const {
  size_t count = 0;
  for (size_t block = 0; block < blocks_; ++block) count += slice.count_within(count_of(block));
  return count * element_size_;
}

void CallBuffer::copy(Slice slice, std::byte *packed, const gpu::Stream &stream, bool packs) const {
  const auto copy_rows = [&](std::byte *own, size_t bytes, size_t rows, size_t pitch) {
    if (bytes == 0) return;
    stream.copy(packs ? cohort_copy_t{packed, own, bytes, rows, bytes, pitch}
                      : cohort_copy_t{own, packed, bytes, rows, pitch, bytes});
    packed += bytes * rows;
  };
  if (counts_ == nullptr && slice.count_within(count_) < count_) {
    return copy_rows(address(0, slice.first), slice.count_within(count_) * element_size_, blocks_,
                     count_ * element_size_);
  }
  // Blocks that touch go in one copy.
  std::byte *run = nullptr;
  size_t run_bytes = 0;
  for (size_t block = 0; block < blocks_; ++block) {
    const size_t bytes = slice.count_within(count_of(block)) * element_size_;
    if (bytes == 0) continue;
    if (run == nullptr || address(block, slice.first) != run + run_bytes) {
      copy_rows(run, std::exchange(run_bytes, 0), 1, 0);
      run = address(block, slice.first);
    }
    run_bytes += bytes;
  }
  copy_rows(run, run_bytes, 1, 0);
}

void Piece::cut(const Call &whole, int rank, int ranks, Slice slice, std::byte *staged_send, std::byte *staged_recv) {
  const auto size = static_cast<size_t>(ranks);
  call_ = whole;
  call_.count = slice.count_within(whole.count);
  if (staged_send != nullptr || staged_recv != nullptr) call_.in_place = 0;
  slice_ = slice;
  send_ = CallBuffer::sent_by(whole, ranks);
  recv_ = CallBuffer::received_by(whole, ranks);
  staged_send_ = staged_send;
  staged_output_ = has_no_output(whole, rank) ? nullptr : staged_recv;

  layout_.resize(whole.traits().varies ? 4 * size : 0);
  const auto pack_layout = [&](const size_t *&counts, const size_t *&offsets, size_t start) {
    if (counts == nullptr) return;
    size_t *const new_counts = &layout_[start];
    size_t *const new_offsets = new_counts + size;
    for (size_t block = 0, total = 0; block < size; total += new_counts[block++]) {
      new_counts[block] = slice.count_within(counts[block]);
      new_offsets[block] = total;
    }
    counts = new_counts;
    offsets = new_offsets;
  };
  if (staged_send != nullptr) {
    call_.send = staged_send;
    pack_layout(call_.send_counts, call_.send_offsets, 0);
  }
  if (staged_recv != nullptr) {
    call_.recv = staged_recv;
    pack_layout(call_.recv_counts, call_.recv_offsets, 2 * size);
  }
}

void Piece::fetch_input(const gpu::Stream &stream) const {
  if (staged_send_ != nullptr) send_.pack(slice_, staged_send_, stream);
}

void Piece::deliver_output(const gpu::Stream &stream) const {
  if (staged_output_ != nullptr) recv_.unpack(slice_, staged_output_, stream);
}

}  // namespace cohort::collectives
