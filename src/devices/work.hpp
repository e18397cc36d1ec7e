// One collective of a device set, for all its members.
#pragma once

#include <span>

#include "core/collectives.hpp"
#include "devices/copier.hpp"

namespace cohort::devices {

struct Work {
  // A buffer that a member doesn't use is NULL.
  struct Share {
    Pointer send, recv;
    core::device::Stream stream;
  };

  cohort_collective_t collective{};
  size_t count = 0;  // one block
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  int root = 0;
  size_t element_size = 0;
  reduce::Reduction reduction;
  std::vector<Share> shares;
};

// Waits for the members' streams, and returns when the results are in place.
void run_by_copies(const Work &work);

}  // namespace cohort::devices
