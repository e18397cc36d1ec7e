// A device set's collectives through NCCL: one communicator for each GPU, all launched as one group.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "device_sets/work.hpp"
#include "gpu/arbiter.hpp"
#include "gpu/ordering.hpp"
#include "progress/link.hpp"

namespace cohort::device_sets {

// Whether NCCL has this type and operator, and gives the results that Cohort promises. NCCL must be loadable.
bool nccl_takes(cohort_dtype_t dtype, cohort_op_t op);

class Communicators {
 public:
  explicit Communicators(std::span<const int> distinct_gpus);
  // Waits for its work on the GPUs.
  ~Communicators();
  Communicators(const Communicators &) = delete;

  // Waits only for members without a stream. After one failure, every call fails.
  void run(const Work &work);

 private:
  // NCCL launches on a stream of the set's own, between two events, so that its threads never use the program's stream.
  struct Gpu {
    explicit Gpu(int device) : arbiter(gpu::Arbiter::of(device)), stream(device) {}

    gpu::Arbiter &arbiter;
    gpu::OwnStream stream;
    gpu::DependencyEvents dependencies;
    gpu::Event finished;
    progress::LinkCall call{};
    std::unique_ptr<progress::Link> link;
  };
  using LaunchLocks = std::vector<gpu::Arbiter::LaunchLock>;

  LaunchLocks take_turn();
  void launch(const Work &work);

  std::deque<Gpu> gpus_;
  std::vector<progress::Link *> links_;
  std::optional<Error> failure_;
};

}  // namespace cohort::device_sets
