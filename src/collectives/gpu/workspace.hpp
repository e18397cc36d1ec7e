// Lets the executor work on a GPU: scratch in its memory, and local steps on a stream.
#pragma once

#include <vector>

#include "collectives/workspace.hpp"
#include "gpu/memory.hpp"

namespace cohort::collectives {

class StreamWorkspace final : public Workspace {
 public:
  // scratch() has this much without allocating: six segments.
  static constexpr size_t least_scratch_bytes = size_t{24} << 20;

  // Loads all kernels and allocates all scratch that a schedule can need, since either could deadlock behind an NCCL
  // kernel later. So the GPU must have no NCCL work now, as for Memory::on_device.
  explicit StreamWorkspace(gpu::Stream stream);
  // NCCL orders its transfers on the stream. MPI doesn't, so its transfers must wait until the stream has caught up.
  void use_nccl() { link_is_nccl_ = true; }

  size_t segment_bytes() const override;
  int device() const override { return stream_.device; }
  void *stream() const override { return stream_.handle; }
  std::byte *scratch(size_t bytes) override;
  void apply(const Call &call, const schedule::Step &step, void *to, const void *from, const void *right) override;
  bool lets_transfers_start() override;

  // Says that the stream has new work, which MPI's next transfers must wait for.
  void note_work() { has_new_work_ = true; }
  void quarantine() noexcept;

 private:
  gpu::Stream stream_;
  bool link_is_nccl_ = false;
  bool has_new_work_ = false;
  gpu::Event caught_up_;
  std::vector<gpu::Memory> scratch_;  // the last is in use; a captured graph may still use the others
};

}  // namespace cohort::collectives
