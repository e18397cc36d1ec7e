// Whatever can run a collective.
#pragma once

#include "collectives/selection.hpp"
#include "progress/task.hpp"

namespace cohort::collectives {

// Runners form a chain that ends in a Team. Each one before it has one concern, such as checking or GPU memory, and
// hands the call or parts of it on.
class Runner {
 public:
  Runner() = default;
  Runner(const Runner &) = delete;
  virtual ~Runner() = default;

  virtual Route select(const Call &call) const = 0;
  // One call at a time. The call must outlive the task.
  virtual progress::Task run(const Call &call) = 0;
};

}  // namespace cohort::collectives
