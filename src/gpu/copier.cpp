#include "gpu/copier.hpp"

#include "gpu/ordering.hpp"
#include "gpu/staging_buffer.hpp"
#include "progress/waiting.hpp"

namespace cohort::gpu {

void wait_for(const Stream &stream) {
  if (stream.device == host) return;
  if (stream.is_capturing()) refuse_capture("it waits for the GPU");
  Event reached;
  reached.record(stream);
  progress::wait_until([&] { return reached.is_done(); });
}

Copier::~Copier() {
  while (!busy_.empty()) {
    try {
      finish();
    } catch (...) {  // An earlier failure is on its way to the caller.
    }
  }
}

Stream Copier::stream(int device) {
  if (device == host) return {};
  for (const Stream &stream : busy_) {
    if (stream.device == device) return stream;
  }
  return busy_.emplace_back(stream_to_device(device));
}

void Copier::copy_rows(Pointer to, size_t to_pitch, Pointer from, size_t from_pitch, size_t bytes, size_t rows) {
  stream(to.device != host ? to.device : from.device).copy({to.data, from.data, bytes, rows, to_pitch, from_pitch});
}

void Copier::finish() {
  while (!busy_.empty()) {
    const Stream stream = busy_.back();
    busy_.pop_back();
    stream.synchronize();
  }
}

}  // namespace cohort::gpu
