// One collective of a device set, for all its members.
#pragma once

#include <span>
#include <vector>

#include "gpu/copier.hpp"
#include "support/collective_traits.hpp"

namespace cohort::device_sets {

struct Work {
  // One member's arguments. A buffer that the member doesn't use is NULL.
  struct Share {
    gpu::Pointer send, recv;
    gpu::Stream stream;
  };

  cohort_collective_t collective{};
  size_t count = 0;  // elements in one block
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  int root = 0;
  size_t element_size = 0;
  reduce::Reduction reduction;
  std::vector<Share> shares;
};

// Waits for the members' streams, and returns when the results are in place.
void run_by_copies(const Work &work);

}  // namespace cohort::device_sets
