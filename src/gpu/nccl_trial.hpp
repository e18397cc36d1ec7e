// The last step of NCCL's set-up. NCCL connects at first use, so a communicator that has been made may still lack
// shared memory or a network. Finding that out here lets the ranks do without it.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "gpu/memory.hpp"
#include "progress/link.hpp"

namespace cohort::gpu::nccl {

class Trial {
 public:
  // As bootstrap::Handshake's.
  using Step = std::function<bool(int step, const void *cards, void *card)>;

  // How many a handshake has with a trial.
  static int steps();

  explicit Trial(int device) : device_(device) {}
  ~Trial();
  Trial(const Trial &) = delete;

  // Adds the trial to the steps that connect `link`. It allocates, so the GPU must have no work of NCCL's.
  Step after(Step connect, const std::unique_ptr<progress::Link> &link);

 private:
  bool poll(progress::Link &link);

  int device_;
  enum class Phase { idle, launching, running, passed } phase_ = Phase::idle;
  std::unique_ptr<OwnStream> stream_;
  Memory memory_;
  Event end_;
  std::array<progress::LinkCall, 2> calls_{};
};

}  // namespace cohort::gpu::nccl
