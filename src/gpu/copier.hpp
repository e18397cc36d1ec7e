// Copies between any two of the host and the GPUs, for data that is ready.
#pragma once

#include <cstring>
#include <vector>

#include "gpu/memory.hpp"

namespace cohort::gpu {

// Waits for what is on a stream now, and keeps the thread's requests moving. Refuses one that is being captured.
void wait_for(const Stream &stream);

// Copies into one GPU run in order. Any others have no order until `finish`.
class Copier {
 public:
  Copier() = default;
  // Waits too, so declare it after the memory that it works on.
  ~Copier();
  Copier(const Copier &) = delete;

  void copy(Pointer to, Pointer from, size_t bytes) {
    if (bytes == 0 || to.data == from.data) return;
    if (to.device != host || from.device != host) return copy_rows(to, 0, from, 0, bytes, 1);
    std::memcpy(to.data, from.data, bytes);
  }
  void copy_rows(Pointer to, size_t to_pitch, Pointer from, size_t from_pitch, size_t bytes, size_t rows);
  // The one that copies into the device, for kernels.
  Stream stream(int device);
  void finish();

 private:
  std::vector<Stream> busy_;
};

}  // namespace cohort::gpu
