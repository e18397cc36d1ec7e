// Stands in front of the host's route in a group that has GPUs, and sends each call the way that its memory needs.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "collectives/gpu/route.hpp"

namespace cohort::collectives {

class DeviceRunner final : public Runner {
 public:
  DeviceRunner(const gpu::GroupFacts &facts, Runner &host, progress::Link &mpi, progress::Engine &engine,
               const Preferences &preferences)
      : host_(host), route_(facts, host, mpi, engine, preferences), stager_(host, facts.rank, facts.ranks) {}

  DeviceRoute &route() { return route_; }
  // For calls whose buffers all ranks know to be on the host.
  Runner &host() { return host_; }

  // Whether it takes the host's route without a vote.
  bool is_small(const Call &call) const;

  // Both come at the time of the program's call. The first throws if it is being captured and can't be. The second is
  // for a call with a request, which keeps the result.
  void admit(const Call &call) const;
  std::unique_ptr<gpu::LaunchOrder> launch_order_for(const Call &call) const;

  // For buffers in the call's `memory`.
  Route select(const Call &call) const override;
  // Finds out for itself where they are.
  progress::Task run(const Call &call) override;

 private:
  const gpu::GroupFacts &facts() const { return route_.facts(); }
  // Why no call like this one stays on the GPU, or NULL.
  const char *reason_to_stage(const Call &call, gpu::Way way) const;
  const char *reason_to_stage(const Call &call) const { return reason_to_stage(call, route_.way()); }
  progress::Task run_after_locating(const Call &call, PointerAttributes where);

  Runner &host_;
  DeviceRoute route_;
  Stager stager_;
  mutable std::set<std::string> reasons_;  // that select has handed out
};

}  // namespace cohort::collectives
