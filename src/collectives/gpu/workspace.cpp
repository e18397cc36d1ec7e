#include "collectives/gpu/workspace.hpp"

namespace cohort::collectives {

using schedule::Action;

// Larger than on the host, since each segment costs several launches.
size_t StreamWorkspace::segment_bytes() const { return least_scratch_bytes / 6; }

// A kernel that was first loaded behind one of NCCL's would hold the host until the peers came.
StreamWorkspace::StreamWorkspace(gpu::Stream stream) : stream_(stream) {
  const gpu::Scope scope(stream_.device);
  gpu::check(gpu::table().load_kernels());
  scratch_.push_back(gpu::Memory::on_device(stream_.device, least_scratch_bytes));
}

std::byte *StreamWorkspace::scratch(size_t bytes) {
  if (bytes > scratch_.back().size()) scratch_.push_back(gpu::Memory::on_device(stream_.device, bytes));
  return scratch_.back().get();
}

void StreamWorkspace::apply(const Call &call, const schedule::Step &step, void *to, const void *from,
                            const void *right) {
  note_work();
  switch (step.action) {
    case Action::copy:
      return stream_.copy(to, from, step.size);
    case Action::widen:
      return stream_.widen(call.reduction, to, from, step.size);
    case Action::combine:
      return stream_.combine(call.reduction, to, from, right, step.size);
    case Action::narrow:
      return stream_.narrow(call.reduction, to, from, step.size, step.peer);
    case Action::identity:
      if (call.recv != nullptr) stream_.fill_identity(call.reduction, to, step.size);
      return;
    default:
      return;
  }
}

bool StreamWorkspace::lets_transfers_start() {
  if (link_is_nccl_) return true;
  if (std::exchange(has_new_work_, false)) caught_up_.record(stream_);
  return caught_up_.is_done();
}

void StreamWorkspace::quarantine() noexcept {
  for (gpu::Memory &memory : scratch_) memory.quarantine();
}

}  // namespace cohort::collectives
