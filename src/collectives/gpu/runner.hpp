// The first runner of a group that has GPUs. By where a call's buffers lie, it hands the call to the host's runner, to
// DeviceRoute or to Stager.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "collectives/gpu/route.hpp"

namespace cohort::collectives {

class DeviceRunner final : public Runner {
 public:
  DeviceRunner(const gpu::GroupFacts &facts, Runner &host, progress::Link &mpi, messages::Router &router,
               progress::Engine &engine, const Preferences &preferences)
      : host_(host), route_(facts, host, mpi, router, engine, preferences), stager_(host, facts.rank, facts.ranks) {}

  DeviceRoute &route() { return route_; }

  // Whether the call is so small that staging it costs less than agreeing on where the ranks' buffers lie.
  bool is_small(const Call &call) const;
  // Whether run() would only hand it to the host's runner.
  bool passes_through(const Call &call) const;

  // These two run within the program's call, since a request may start its work much later.
  // Throws if the stream is being captured and the call can't be part of a graph.
  void admit(const Call &call) const;
  // For the call's request to keep until it ends. NULL if the call will use neither NCCL nor MPI on device memory.
  std::unique_ptr<gpu::LaunchOrder> launch_order_for(const Call &call) const;

  // Goes by the call's `memory`, and doesn't look at the pointers.
  Route select(const Call &call) const override;
  // Asks CUDA where the buffers are.
  progress::Task run(const Call &call) override;

 private:
  const gpu::GroupFacts &facts() const { return route_.facts(); }
  // Why no call like this one stays on the GPU, or NULL.
  const char *reason_to_stage(const Call &call, gpu::Way way) const;
  const char *reason_to_stage(const Call &call) const { return reason_to_stage(call, route_.way()); }
  progress::Task run(const Call &call, const PointerAttributes &where);
  progress::Task run_after_default_stream(const Call &call, PointerAttributes where);
  progress::Task run_after_locating(const Call &call, PointerAttributes where);

  Runner &host_;
  DeviceRoute route_;
  Stager stager_;
  gpu::Event default_stream_;
  mutable std::set<std::string> reasons_;  // owns the texts that select() has returned
};

}  // namespace cohort::collectives
