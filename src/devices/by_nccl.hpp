// A device set's collectives through NCCL: one communicator for each GPU, all launched as one group.
#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "core/device/order.hpp"
#include "core/device/traffic.hpp"
#include "core/link.hpp"
#include "devices/work.hpp"

namespace cohort::devices {

// Whether NCCL has this arithmetic, with Cohort's results. It must be loadable.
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
  // As in a group, the program's stream is never in NCCL's hands.
  struct Gpu {
    explicit Gpu(int device) : arbiter(core::device::Arbiter::of(device)), stream(device) {}

    core::device::Arbiter &arbiter;
    core::device::OwnStream stream;
    core::device::DependencyEvents dependencies;
    core::device::Event finished;
    core::Call call{};
    std::unique_ptr<core::Link> link;
  };
  using LaunchLocks = std::vector<core::device::Arbiter::LaunchLock>;

  LaunchLocks take_turn();
  void launch(const Work &work);

  std::deque<Gpu> gpus_;
  std::vector<core::Link *> links_;
  std::optional<Error> failure_;
};

}  // namespace cohort::devices
