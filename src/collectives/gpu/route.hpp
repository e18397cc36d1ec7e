// Binds a group to one GPU, and runs the two routes that keep data there: NCCL, and MPI with device pointers.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "collectives/executor.hpp"
#include "collectives/gpu/staging.hpp"
#include "collectives/gpu/workspace.hpp"
#include "collectives/runner_oob.hpp"
#include "gpu/arbiter.hpp"
#include "gpu/binding.hpp"
#include "progress/engine.hpp"

namespace cohort::collectives {

class DeviceRoute {
 public:
  using Way = gpu::Way;

  // The references must outlive the route. `mpi` connects the whole group.
  DeviceRoute(gpu::GroupFacts facts, Runner &host, progress::Link &mpi, messages::Router &router,
              progress::Engine &engine, const Preferences &preferences);
  // Waits for its work on the GPU, unless the group has failed.
  ~DeviceRoute();
  DeviceRoute(const DeviceRoute &) = delete;

  const gpu::GroupFacts &facts() const { return binding_.facts; }

  const gpu::Binding &binding() const { return binding_; }
  // For the ranks to agree on something as a step of the call with this signature.
  RunnerOob &oob(const cohort_signature_t &signature) { return oob_.under(signature); }

  // Settling is collective, and done once: it binds a GPU, and takes the best way that all ranks can. With
  // COHORT_MEMORY_ANY, locate() does it. `device` may be none.
  progress::Task settle(int device, cohort_signature_t signature);
  bool is_settled() const { return is_settled_; }
  int device() const { return binding_.stream.device; }
  // Provisional until the route is settled, since NCCL's set-up may fail.
  Way way() const { return binding_.way(); }
  // NULL unless way() is NCCL.
  progress::Link *nccl() const { return nccl_; }

  // The program's stream. Its handle is NULL if there is none.
  const gpu::Stream &given_stream() const { return binding_.stream; }
  void set_stream(void *handle);

  // Collective: finds out where the ranks' buffers lie. `own_device` is the GPU of this rank's buffers, or none if they
  // are on the host or empty. If no rank needs the host and `may_stay` is true, this also settles the route.
  progress::Task locate(bool has_data, int own_device, bool may_stay, cohort_signature_t signature, Location &location);

  // Whether both buffers are on the bound GPU, managed or empty. Otherwise run() copies them to that GPU first.
  bool reaches(const PointerAttributes &where) const;

  // The members below need way() to be NCCL or MPI. A route with no algorithm is one of NCCL's collectives.
  Route select(const Call &call, Way way) const;
  // Whether that collective reduces the call's keys; see keys.hpp.
  bool uses_keys(const Call &call) const;
  // Ends when the result is in place or, on NCCL with a stream, when that is ordered on the stream.
  progress::Task run(const Call &call, PointerAttributes where);
  // Orders other work as run() orders a call: after the program's stream, and in launch order. The work must use the
  // way's link, own_stream() and memory of the bound GPU.
  // With Join::later the program's stream waits for it only from the task's next poll on, so that what the program
  // launches until then overlaps with it.
  enum class Join { at_once, later };
  progress::Task run_in_order(progress::Task work, uint64_t sequence, Join join = Join::at_once);
  const gpu::Stream &own_stream() const { return *stream_; }
  progress::Task wait_for_own_stream();
  // Ends when allocating on the GPU is safe.
  progress::Task wait_until_drained();
  // Takes a share of memory that the next work on NCCL's way uses. That may outlive its call on a stream, and if it is
  // captured, it may run again for as long as the group lives.
  void keep_while_in_use(std::span<const gpu::SharedMemory> memory);

 private:
  void bind(int device);
  progress::Task connect_nccl(std::string own_trouble);
  progress::Task try_nccl(bool must_be_abortable, std::unique_ptr<progress::Link> &link);
  // A schedule can have only the group's own stream.
  progress::Task launch(const Call &call, gpu::Stream stream);
  bool may_take_given_stream(const Call &call) const;
  progress::Task run_on_given_stream(const Call &call);
  progress::Task run_with_staging_buffers(const Call &call, PointerAttributes where);
  progress::Task take_turn(gpu::Arbiter::LaunchLock &launch_lock, uint64_t sequence, bool for_nccl) const;
  void drain();

  gpu::Binding binding_;
  RunnerOob oob_;
  progress::Link &mpi_;
  messages::Router &router_;
  progress::Engine &engine_;
  const Preferences &preferences_;
  std::vector<int> members_;

  bool is_settled_ = false;
  bool all_have_keys_ = true;
  gpu::Arbiter *arbiter_ = nullptr;
  progress::Link *nccl_ = nullptr;  // the engine's

  // Work runs on a stream of the group's own, between two events, so that the program's is never in the hands of a
  // thread that is waiting for a peer. Only a repeat of one of NCCL's collectives is spared that.
  std::unique_ptr<gpu::OwnStream> stream_;
  std::array<uint64_t, 64> launched_{};  // the shapes of some of those, each in the place of its remainder
  gpu::DependencyEvents dependencies_;
  gpu::Event finished_;
  gpu::Event captured_;  // replaces finished_ during a capture, since a captured event can't be polled
  std::optional<StreamWorkspace> workspace_;
  std::optional<Executor> executor_;
  std::array<gpu::Memory, 2> staging_;  // for a send and a receive buffer that are not on the bound GPU
  std::set<gpu::SharedMemory, std::less<>, pool::Allocator<gpu::SharedMemory>> in_use_, in_graphs_;
};

}  // namespace cohort::collectives
