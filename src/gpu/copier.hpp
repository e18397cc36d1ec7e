// Copies between any two of the host and the GPUs, for blocking calls whose data is ready. It needs no CUDA events,
// since it synchronizes the streams. A call with a request uses StagingBuffer instead.
#pragma once

#include <cstring>
#include <vector>

#include "gpu/memory.hpp"

namespace cohort::gpu {

// Waits for the work that is on a stream now, and keeps the thread's requests moving. Throws if it is being captured.
void wait_for(const Stream &stream);

// Copies into one GPU run in order. Any others have no order until `finish`.
class Copier {
 public:
  Copier() = default;
  // Calls finish(), so declare a Copier after the memory that it works on.
  ~Copier();
  Copier(const Copier &) = delete;

  void copy(Pointer to, Pointer from, size_t bytes) {
    if (bytes == 0 || to.data == from.data) return;
    if (to.device != host || from.device != host) return copy_rows(to, 0, from, 0, bytes, 1);
    std::memcpy(to.data, from.data, bytes);
  }
  void copy_rows(Pointer to, size_t to_pitch, Pointer from, size_t from_pitch, size_t bytes, size_t rows);
  // The stream that copies into the device, for kernels that must run in order with those copies.
  Stream stream(int device);
  // Blocks until all copies and kernels have ended.
  void finish();

 private:
  std::vector<Stream> busy_;
};

}  // namespace cohort::gpu
