// Brings exact sums from GPUs to the host, as digits or else as pieces of the terms, and takes the results back.
#pragma once

#include <span>

#include "gpu/device.hpp"
#include "progress/task.hpp"
#include "reduce/exact.hpp"

namespace cohort::exact {

// The GPU that holds each array of an exact sum, or none, and the program's stream.
struct ArrayDevices {
  int x = gpu::none;
  int y = gpu::none;
  int results = gpu::none;
  gpu::Stream given;
  int user_of_pinned = gpu::none;  // the GPU whose work may be using a pinned one of the arrays
  bool are_on_streams_gpu = false;

  static ArrayDevices of(const reduce::Terms &terms, const void *results, gpu::Stream given);

  // Throws if a stream that the arrays depend on is being captured: its work doesn't run, so the host can't read them.
  void admit_to_host() const;
  // Whether all of a sum's work can be on the program's stream. Managed memory counts as that of any GPU.
  bool can_stay_on_stream(const reduce::Terms &terms) const;

  bool are_captured() const { return given.handle != nullptr && given.is_capturing(); }
  bool involve_a_gpu() const {
    return x != gpu::none || y != gpu::none || results != gpu::none || given.handle != nullptr ||
           user_of_pinned != gpu::none;
  }
};

// Waits for the program's earlier work on all of the arrays, and then adds the terms: on their GPU if they are all on
// one, and otherwise on the host.
progress::Task add_staged(reduce::ExactSum &sum, reduce::Terms terms, ArrayDevices devices);

// Ends when the bytes are in place.
progress::Task copy_to_device(void *to, int device, std::span<const std::byte> bytes);

}  // namespace cohort::exact
