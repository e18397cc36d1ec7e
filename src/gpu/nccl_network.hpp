// Whether NCCL takes TCP between nodes that have something faster. It does so in silence, and has no call that tells.
// But it reaches each fabric through a library that it loads, and which stays loaded only if it is of use.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace cohort::gpu::nccl {

// The paths of this process's shared objects.
std::vector<std::string> loaded_libraries();

// A warning, or empty. `classes` is the directory /sys/class, and `libraries` are those that are loaded once NCCL has
// made a communicator. A user who has chosen NCCL's network gets none.
std::string word_on_network(const std::string &classes, std::span<const std::string> libraries);

}  // namespace cohort::gpu::nccl
