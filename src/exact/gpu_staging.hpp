// Brings the terms of an exact sum from GPUs to the host, in pieces of bounded size, and takes the results back.
#pragma once

#include <span>

#include "gpu/device.hpp"
#include "progress/task.hpp"
#include "reduce/exact.hpp"

namespace cohort::exact {

// The device of each array, and the program's stream.
struct ArrayDevices {
  int x = gpu::none;
  int y = gpu::none;
  int results = gpu::none;
  gpu::Stream given;

  // Throws if the work that the arrays depend on is being captured, since it then doesn't run.
  static ArrayDevices of(const reduce::Terms &terms, const void *results, gpu::Stream given);

  bool involve_a_gpu() const {
    return x != gpu::none || y != gpu::none || results != gpu::none || given.handle != nullptr;
  }
};

// Waits for the program's earlier work on all of the arrays, and then adds the terms.
progress::Task add_staged(reduce::ExactSum &sum, reduce::Terms terms, ArrayDevices devices);

// Ends when the bytes are in place.
progress::Task copy_to_device(void *to, int device, std::span<const std::byte> bytes);

}  // namespace cohort::exact
