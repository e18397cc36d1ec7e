// A range of elements from every block of a call, as a call of its own on other memory.
#pragma once

#include <cstdint>

#include "collectives/call.hpp"
#include "gpu/device.hpp"

namespace cohort::collectives {

// Elements of a block. It may reach past the block's end.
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

  // NULL if it has none.
  const void *first_element() const;
  size_t longest_block() const;
  size_t bytes(Slice slice = {}) const;

  // Copy a slice to and from a packed in which its blocks lie back to back.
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

// The pieces of a call give what it would give, if all ranks cut it alike. That holds in place too, since a piece
// writes only where it has read.
class Piece {
 public:
  // A side whose packed is NULL stays where it is, which needs it to be empty or the slice to be whole.
  void cut(const Call &whole, int rank, int ranks, Slice slice, std::byte *staged_send, std::byte *staged_recv);

  const Call &call() const { return call_; }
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
