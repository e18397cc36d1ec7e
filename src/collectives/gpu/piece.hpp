// Cuts a collective into smaller ones on staging buffers. A block is the data for or from one rank, and a piece has the
// same range of elements from every block.
#pragma once

#include <cstdint>

#include "collectives/call.hpp"
#include "gpu/device.hpp"

namespace cohort::collectives {

// A range of elements within a block. It may reach past the block's end.
struct Slice {
  size_t first = 0;
  size_t count = SIZE_MAX;

  size_t count_within(size_t block) const { return block <= first ? 0 : std::min(count, block - first); }
};

// The send or the receive buffer of a call, on this rank.
class CallBuffer {
 public:
  CallBuffer() = default;
  static CallBuffer sent_by(const Call &call, int ranks);
  static CallBuffer received_by(const Call &call, int ranks);

  // NULL if the buffer has no elements.
  const void *first_element() const;
  size_t longest_block() const;
  size_t bytes(Slice slice = {}) const;

  // Copy a slice of each block to and from `packed`, in which those slices lie back to back.
  void pack(Slice slice, std::byte *packed, const gpu::Stream &stream) const { copy(slice, packed, stream, true); }
  void unpack(Slice slice, std::byte *packed, const gpu::Stream &stream) const { copy(slice, packed, stream, false); }

 private:
  CallBuffer(const Call &call, const void *base, size_t blocks, const size_t *counts, const size_t *offsets);

  size_t count_of(size_t block) const { return counts_ != nullptr ? counts_[block] : count_; }
  std::byte *address(size_t block, size_t element) const {
    return base_ + ((offsets_ != nullptr ? offsets_[block] : block * count_) + element) * element_size_;
  }
  void copy(Slice slice, std::byte *packed, const gpu::Stream &stream, bool packs) const;

  std::byte *base_ = nullptr;
  size_t blocks_ = 0;
  size_t count_ = 0;
  size_t element_size_ = 0;
  const size_t *counts_ = nullptr;
  const size_t *offsets_ = nullptr;
};

// Running all pieces gives the result of the whole call, if all ranks cut it alike. That holds for a call in place too,
// since a piece writes only where it has read.
class Piece {
 public:
  // Where a staging buffer is NULL, the piece uses the program's buffer. That buffer must then be empty, or the slice
  // must cover all of it.
  void cut(const Call &whole, int rank, int ranks, Slice slice, std::byte *staged_send, std::byte *staged_recv);

  const Call &call() const { return call_; }
  // These enqueue the copies from the program's send buffer, and to its receive buffer.
  void fetch_input(const gpu::Stream &stream) const;
  void deliver_output(const gpu::Stream &stream) const;

 private:
  Call call_{};
  BlockArrays layout_;
  Slice slice_;
  CallBuffer send_, recv_;
  std::byte *staged_send_ = nullptr;
  std::byte *staged_output_ = nullptr;  // NULL if there is nothing to deliver
};

}  // namespace cohort::collectives
