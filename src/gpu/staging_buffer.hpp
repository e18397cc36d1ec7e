// Memory that data passes through when a transport or the CPU can't use the program's buffer where it lies.
#pragma once

#include "gpu/memory.hpp"

namespace cohort::gpu {

// The GPU's streams for copies whose source and destination are ready. They never wait for another rank, so it is safe
// to synchronize them. For the device `none` they are the host, which copies at once.
Stream stream_to_host(int device);
Stream stream_to_device(int device);

// Memory from the pool, and the asynchronous copy that is under way into or out of it. The memory goes back to the
// pool only after that copy has ended. An owner that reuses the object also reuses its CUDA event.
class StagingBuffer {
 public:
  StagingBuffer() = default;
  ~StagingBuffer() { release(); }
  StagingBuffer(const StagingBuffer &) = delete;

  // Each keeps the memory that the buffer has, if that is large enough. No copy may be under way.
  // Host memory for copies to and from `device`, as from Memory::on_host.
  void reserve(int device, size_t bytes);
  // Memory of the GPU itself, as from Memory::on_device, whose warning applies.
  void reserve_on_device(int device, size_t bytes);

  // NULL until some bytes have been reserved.
  std::byte *data() const { return memory_.get(); }
  Pointer pointer() const { return memory_.pointer(); }
  bool is_pageable() const { return memory_.is_pageable(); }

  // Start a copy from the program's device memory to data(), or back. The program's work on that memory must have
  // ended: see DependencyEvents.
  void fetch(const void *from, size_t bytes);
  void deliver(void *to, size_t bytes);
  // For data that takes several copies, which `enqueue(stream)` makes. The stream is one of the two above.
  template <class Enqueue>
  void start_copy(const Stream &stream, const Enqueue &enqueue) {
    // Noted first, so that release() also waits for the copies that were made before one that failed.
    busy_stream_ = stream;
    enqueue(stream);
    copied_.record(stream);
  }
  // Never blocks. True if no copy was started.
  bool is_copy_done();

  // Both block until a copy that is under way has ended, so that the program's buffer is left alone afterwards.
  // Returns the memory to the pool.
  void release() noexcept;
  // Quarantines the memory instead. For a buffer that a transport was given and may still use.
  void abandon() noexcept;

 private:
  Memory memory_;
  int device_ = none;
  Stream busy_stream_;  // the host if no copy is under way
  Event copied_;
};

}  // namespace cohort::gpu
