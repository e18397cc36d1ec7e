// Copies between a GPU and host memory that isn't pinned. CUDA's own way of doing that may block the host.
#pragma once

#include "gpu/memory.hpp"
#include "progress/task.hpp"

namespace cohort::gpu {

// Passes the bytes through pinned memory in pieces, so that the bus moves one while the host copies another. One side
// is on the host. The program's work on the other must have ended.
progress::Task relay(Pointer to, Pointer from, size_t bytes);

}  // namespace cohort::gpu
