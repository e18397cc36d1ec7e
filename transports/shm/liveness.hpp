// Tells whether another process of this node has died.
#pragma once

#include <cstdint>

namespace cohort::shm {

// Enough to tell a process from a later one with the same number. All zeros where /proc doesn't say.
struct ProcessId {
  uint64_t name_space;
  uint64_t started;
  int64_t number;
};

ProcessId this_process();

// False where that can't be known, as from another PID namespace, or once the job has been restored from a checkpoint.
bool has_died(const ProcessId &process, const ProcessId &self);

}  // namespace cohort::shm
