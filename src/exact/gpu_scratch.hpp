// The GPU's memory for the kernels of exact sums. The process keeps it from one sum to the next.
#pragma once

#include "gpu/memory.hpp"

namespace cohort::exact {

// A loan of COHORT_EXACT_SCRATCH_BYTES, on a GPU that has loaded the kernels. It is empty if there was none to be had.
class GpuScratch {
 public:
  // `group` names a group whose sums stay on its stream, and is NULL for a sum that the host waits for. A group gets
  // the memory that it had last, even while its stream or its graphs use that. See gpu::Memory::on_device for when
  // `may_allocate` is safe. If the kernels don't load, or memory runs out, it warns once.
  GpuScratch(int device, const void *group, bool may_allocate);
  GpuScratch() = default;

  bool is_empty() const { return memory_ == nullptr; }
  std::byte *get() const { return memory_->get(); }
  // No other group gets the memory while anybody has a share of it.
  const gpu::SharedMemory &memory() const { return memory_; }
  // For work that outlasts the loan: no other group gets the memory until this is done.
  gpu::Event &last_use() const { return *last_use_; }

 private:
  gpu::SharedMemory memory_;
  std::shared_ptr<gpu::Event> last_use_;
};

}  // namespace cohort::exact
