// Device and pinned memory from one pool for the process, since cudaMalloc, cudaHostAlloc and their frees may wait for
// all work on the GPU.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "gpu/device.hpp"

namespace cohort::gpu {

inline constexpr int host = none;

// An address, and the GPU whose memory it is in, or `host`.
struct Pointer {
  std::byte *data = nullptr;
  int device = host;

  Pointer operator+(size_t bytes) const { return {data + bytes, device}; }
};

// Goes back to the pool when it is destroyed, so no stream or transfer may then be using it.
class Memory {
 public:
  // If the pool has no such block, this may wait for the GPU, and so deadlock with an NCCL kernel that waits for a
  // peer. The caller must first wait for Arbiter::nccl_has_drained().
  static Memory on_device(int device, size_t bytes);
  // For copies to and from a device. It is pinned unless it is very large, or pinning could deadlock or fails and the
  // reserve has no room. For the device `none` it is plain memory, and CUDA is not asked.
  static Memory on_host(int device, size_t bytes);
  // Pins that reserve, unless the process has it. For when a GPU gets NCCL, since nothing can be pinned while NCCL has
  // work. The warning of on_device() applies.
  static void reserve_pinned(int device);
  // For blocking calls: memory of a GPU, or plain memory for `host`. It first waits until allocating is safe, and keeps
  // the thread's requests moving meanwhile.
  static Memory wait_and_allocate(int device, size_t bytes);

  Memory() = default;
  Memory(Memory &&other) noexcept : block_(std::exchange(other.block_, {})) {}
  Memory &operator=(Memory other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Memory();

  std::byte *get() const { return block_.data; }
  Pointer pointer() const { return {block_.data, block_.kind == COHORT_LOCATION_DEVICE ? block_.device : host}; }
  bool is_pageable() const { return block_.kind == COHORT_LOCATION_HOST; }
  size_t size() const { return block_.bytes; }  // at least what was asked for

  // Neither frees the memory nor returns it to the pool, because abandoned work may still touch it.
  void quarantine() noexcept;

  struct Block {
    std::byte *data = nullptr;
    size_t bytes = 0;
    cohort_location_kind_t kind = COHORT_LOCATION_HOST;
    int device = none;
  };

 private:
  explicit Memory(const Block &block) : block_(block) {}

  Block block_;
};

using SharedMemory = std::shared_ptr<Memory>;

}  // namespace cohort::gpu
