// A group's bond with one GPU, and the two routes that keep data there: NCCL, and MPI with device pointers.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collectives/executor.hpp"
#include "collectives/gpu/staging.hpp"
#include "collectives/gpu/workspace.hpp"
#include "gpu/arbiter.hpp"
#include "progress/engine.hpp"

namespace cohort::collectives {

// What a group knows of its GPUs when it is made. All but `rank` and `node` is the same on all ranks.
struct DeviceFacts {
  int rank = 0;
  int ranks = 0;
  uint64_t node = 0;
  bool votes = false;       // the option "memory" is ANY, not DEVICE
  bool has_nvlink = false;  // one node, whose GPUs NVLink connects
  double timeout_seconds = 0;
  std::string against_nccl;  // empty if it may be tried
  std::string against_mpi;   // empty if it takes device pointers
};

class DeviceRoute {
 public:
  enum class Way { nccl, mpi, staging };

  // It borrows all of these. `mpi` connects the whole group.
  DeviceRoute(DeviceFacts facts, Runner &host, progress::Link &mpi, progress::Engine &engine,
              const Preferences &preferences);
  // Waits for its work on the GPU, unless the group has failed.
  ~DeviceRoute();
  DeviceRoute(const DeviceRoute &) = delete;

  const DeviceFacts &facts() const { return facts_; }

  // Collective, and done once: binds `device`, which may be none, and takes the best way that all ranks can.
  progress::Task settle(int device, cohort_signature_t signature);
  bool is_settled() const { return is_settled_; }
  int device() const { return given_.device; }
  // Until it is settled, the best that can be hoped for.
  Way way() const;
  // NULL unless that is the way.
  progress::Link *nccl() const { return nccl_; }

  // The program's stream. Its handle is NULL if there is none.
  const gpu::Stream &given_stream() const { return given_; }
  void set_stream(void *handle);

  // Whether a buffer can be used where it lies.
  bool reaches(const PointerAttributes &where) const;

  // The rest needs a way other than staging. A route with no algorithm is one of NCCL's collectives.
  Route select(const Call &call, Way way) const;
  // Ends when the result is in place or, on NCCL with a stream, when that is ordered on the stream.
  progress::Task run(const Call &call, PointerAttributes where);
  // The same for any work that uses the way's link, memory that it reaches, and own_stream().
  progress::Task run_in_order(progress::Task work, uint64_t sequence);
  const gpu::Stream &own_stream() const { return *stream_; }

 private:
  void bind(int device);
  progress::Task launch(const Call &call);
  progress::Task run_with_staging_buffers(const Call &call, PointerAttributes where);
  progress::Task take_turn(gpu::Arbiter::LaunchLock &launch_lock, uint64_t sequence, bool for_nccl) const;
  progress::Task wait_for_own_stream();
  void drain();

  DeviceFacts facts_;
  Runner &host_;
  progress::Link &mpi_;
  progress::Engine &engine_;
  const Preferences &preferences_;
  std::vector<int> members_;

  bool is_settled_ = false;
  gpu::Stream given_;
  gpu::Arbiter *arbiter_ = nullptr;
  progress::Link *nccl_ = nullptr;  // the engine's

  // All work runs on a stream of the group's own, between two events. So the program's stream is never in the hands of
  // NCCL's threads, and calls share their scratch safely when it changes.
  std::optional<gpu::OwnStream> stream_;
  gpu::DependencyEvents dependencies_;
  gpu::Event finished_;
  gpu::Event captured_;  // in its place while capturing, since that one can't be polled
  std::optional<StreamWorkspace> workspace_;
  std::optional<Executor> executor_;
  std::array<gpu::Memory, 2> staging_;
};

}  // namespace cohort::collectives
