#include "gpu/staging_buffer.hpp"

#include "gpu/arbiter.hpp"

namespace cohort::gpu {

Stream stream_to_host(int device) { return device == none ? Stream() : Arbiter::of(device).to_host(); }

Stream stream_to_device(int device) { return device == none ? Stream() : Arbiter::of(device).to_device(); }

void StagingBuffer::reserve(int device, size_t bytes) {
  device_ = device;
  if (memory_.size() < bytes) memory_ = Memory::on_host(device, bytes);
}

void StagingBuffer::reserve_on_device(int device, size_t bytes) {
  device_ = device;
  if (memory_.size() < bytes) memory_ = Memory::on_device(device, bytes);
}

void StagingBuffer::fetch(const void *from, size_t bytes) {
  start_copy(stream_to_host(device_), [&](const Stream &stream) { stream.copy(data(), from, bytes); });
}

void StagingBuffer::deliver(void *to, size_t bytes) {
  start_copy(stream_to_device(device_), [&](const Stream &stream) { stream.copy(to, data(), bytes); });
}

bool StagingBuffer::is_copy_done() {
  if (busy_stream_.device != none && !copied_.is_done()) return false;
  busy_stream_ = {};
  return true;
}

void StagingBuffer::release() noexcept {
  try {
    std::exchange(busy_stream_, {}).synchronize();
  } catch (...) {  // The GPU has failed, and there is no telling what became of the copy.
    memory_.quarantine();
  }
  memory_ = {};
}

void StagingBuffer::abandon() noexcept {
  memory_.quarantine();
  release();
}

}  // namespace cohort::gpu
