// Streams put work in order, or into a graph while they capture.
#pragma once

#include "tests/sim/work.hpp"

namespace gpusim {

struct Capture;

struct Stream {
  int device = 0;
  unsigned flags = cudaStreamDefault;
  bool legacy = false;
  bool awaits_nccl = false;  // a call that returned ncclInProgress has yet to put its work here
  WorkPtr last;
  std::shared_ptr<Capture> capture;
  WorkPtr last_captured;
};

// The default streams are those of `device`.
std::shared_ptr<Stream> stream_on(int device, cudaStream_t handle);
inline std::shared_ptr<Stream> stream_of(cudaStream_t handle) { return stream_on(current_device(), handle); }

void enqueue(Stream &stream, const WorkPtr &work);
// Work that finishes when all that the stream holds now has.
WorkPtr mark(Stream &stream);
void synchronize(Stream &stream);

// For calls that are barred while a capture that isn't relaxed is under way.
void refuse_during_capture();
// For a call that makes those on threads of its own, whose mode its caller can't relax.
void refuse_during_global_capture();

}  // namespace gpusim
