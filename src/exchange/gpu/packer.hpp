// Packs and unpacks those of an exchange's arrays that lie on one GPU, with one kernel for each side.
#pragma once

#include <array>
#include <vector>

#include "exchange/gpu/packed_messages.hpp"

namespace cohort::exchange {

// It keeps its host memory from one use to the next.
class Packer {
 public:
  // Finds the tables, and a buffer for all messages. Says whether it could, which without `may_allocate` it can only if
  // it has before. `is_ordered` is for an exchange whose buffer only one stream ever uses.
  bool prepare(const PackedMessages &messages, const Placement &placement, int device, bool is_ordered,
               bool may_allocate);
  // The work that it has put on streams must have ended, unless the caller has taken a share of memory().
  void release() noexcept { memory_.clear(); }

  int device() const { return device_; }
  std::byte *buffer() const { return buffer_; }
  // All that its kernels use, besides the arrays.
  std::span<const gpu::SharedMemory> memory() const { return memory_; }

  void pack(const gpu::Stream &stream) const { launch(sides_[static_cast<size_t>(Side::out)], false, stream); }
  // A field whose operator is a function on the host is copied, and of the items for one place the last one stays.
  void unpack(const gpu::Stream &stream) const { launch(sides_[static_cast<size_t>(Side::in)], true, stream); }
  // For such fields: packs what their places hold now, each where its item lies in the message that comes.
  void pack_places(const gpu::Stream &stream) const { launch(folded_on_host_, false, stream); }

 private:
  using Fields = std::vector<cohort_packed_field_t>;

  bool add(const Field &field, Side side, std::span<const uint64_t> offsets, bool may_allocate);
  void launch(const Fields &fields, bool unpacks, const gpu::Stream &stream) const;

  int device_ = gpu::none;
  std::byte *buffer_ = nullptr;
  std::array<Fields, 2> sides_;
  Fields folded_on_host_;
  std::vector<gpu::SharedMemory> memory_;
  std::vector<std::vector<uint64_t>> offsets_;  // by field
};

}  // namespace cohort::exchange
