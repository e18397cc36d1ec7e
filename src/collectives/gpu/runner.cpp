#include "collectives/gpu/runner.hpp"

#include "gpu/nccl.hpp"

namespace cohort::collectives {
namespace {

using Way = gpu::Way;

// In a rank's larger buffer. Up to here an agreement and a launch are thought to cost more than two copies. Over
// NVLink, NCCL avoids the PCI bus that those copies cross, and so should win sooner.
size_t most_small_bytes(const gpu::GroupFacts &facts) {
  return size_t{facts.has_nvlink && facts.against_nccl.empty() ? 8U : 32U} << 10;
}

}  // namespace

bool DeviceRunner::is_small(const Call &call) const {
  const CollectiveTraits &traits = call.traits();
  const size_t blocks = traits.send.per_rank || traits.recv.per_rank ? static_cast<size_t>(facts().ranks) : 1;
  return facts().takes_any_memory && traits.sizes_are_shared() &&
         shared_block_bytes(call, facts().ranks) <= most_small_bytes(facts()) / blocks;
}

bool DeviceRunner::passes_through(const Call &call) const {
  if (call.is_on_host) return true;
  if (!is_small(call)) return false;
  const PointerAttributes where(call, facts().ranks);
  return where.any_device() == gpu::none && where.user_of_pinned() == gpu::none;
}

const char *DeviceRunner::reason_to_stage(const Call &call, Way way) const {
  if (is_small(call)) return "the call is small, so it takes the host's route without asking the other ranks";
  if (!gpu::has_kernels(call.reduction)) return "the operator is a function on the host";
  if (way == Way::staging) return "the group has no route on the GPU";
  if (way == Way::mpi && call.collective == COHORT_BARRIER) return "a barrier has no data";
  return nullptr;
}

void DeviceRunner::admit(const Call &call) const {
  if (call.is_on_host) return;
  const PointerAttributes where(call, facts().ranks);
  const gpu::Stream &given = route_.given_stream();
  const int own =
      where.any_device() == gpu::none && !facts().takes_any_memory ? route_.device() : gpu::user_of(where.send);
  if (!gpu::StreamDependencies(given, own, gpu::user_of(where.recv)).is_capturing()) return;
  if (given.handle == nullptr) gpu::refuse_capture("the group has no stream; see cohort_group_set_stream");
  if (route_.way() != Way::nccl) gpu::refuse_capture(concat("that needs NCCL, and ", facts().against_nccl));
  if (const char *reason = reason_to_stage(call)) gpu::refuse_capture(reason);
  if (!route_.reaches(where)) gpu::refuse_capture("a buffer is not on the group's GPU");
}

std::unique_ptr<gpu::LaunchOrder> DeviceRunner::launch_order_for(const Call &call) const {
  if (call.is_on_host || reason_to_stage(call) != nullptr) return nullptr;
  if (facts().takes_any_memory) {
    const PointerAttributes where(call, facts().ranks);
    if (!where.is_empty() && where.any_device() == gpu::none) return nullptr;
  }
  return std::make_unique<gpu::LaunchOrder>(&route_, call.signature.sequence, route_.way() == Way::nccl);
}

Route DeviceRunner::select(const Call &call) const {
  if (call.is_on_host || (facts().takes_any_memory && call.memory != COHORT_MEMORY_DEVICE)) return host_.select(call);
  const auto kept = [&](std::string text) { return reasons_.insert(std::move(text)).first->c_str(); };
  // Where NCCL doesn't load here, the group will do without it, though it doesn't know yet.
  const std::string &against_nccl = route_.way() == Way::nccl ? gpu::nccl::trouble() : facts().against_nccl;
  const Way way = against_nccl.empty() ? Way::nccl : facts().against_mpi.empty() ? Way::mpi : Way::staging;
  const std::string obstacles = way == Way::staging ? concat(against_nccl, "; ", facts().against_mpi) : against_nccl;
  if (const char *why_staged = reason_to_stage(call, way)) {
    Route route = host_.select(call);
    route.transport = "staging";
    route.reason = kept(obstacles.empty() ? why_staged : concat(why_staged, " (", obstacles, ")"));
    return route;
  }
  Route route = route_.select(call, way);
  if (way == Way::mpi) {
    route.transport = "mpi";
    route.reason = kept(concat("MPI is CUDA-aware, and NCCL is not used (", obstacles, "); ", route.reason));
  } else {
    route.transport = "nccl";
    route.reason =
        kept(concat(route_.is_settled() ? "each rank has its own GPU" : "if each rank turns out to have its own GPU",
                    route.algorithm != nullptr ? "; Cohort's kernels over NCCL's messages; " : "; ", route.reason));
  }
  return route;
}

progress::Task DeviceRunner::run(const Call &call) {
  if (call.is_on_host) return host_.run(call);
  const PointerAttributes where(call, facts().ranks);
  // Every route waits for a stream that the group has been given.
  const bool awaits_pinned = where.user_of_pinned() != gpu::none && route_.given_stream().handle == nullptr;
  return awaits_pinned ? run_after_default_stream(call, where) : run(call, where);
}

progress::Task DeviceRunner::run_after_default_stream(const Call &call, const PointerAttributes where) {
  default_stream_.record({where.user_of_pinned(), nullptr});
  co_await progress::until([&] { return default_stream_.is_done(); });
  co_await run(call, where);
}

progress::Task DeviceRunner::run(const Call &call, const PointerAttributes &where) {
  if (is_small(call)) return where.any_device() == gpu::none ? host_.run(call) : stager_.run_whole(call, where, {});
  if (facts().takes_any_memory && call.location == Location::unknown) return run_after_locating(call, where);
  return call.location == Location::mixed || reason_to_stage(call) != nullptr
             ? stager_.run_in_pieces(call, where, route_.given_stream())
             : route_.run(call, where);
}

// A rank whose buffers are all on the host has no entry in the launch order, and may not have chosen a GPU. If there
// is such a rank, all ranks stage.
progress::Task DeviceRunner::run_after_locating(const Call &call, const PointerAttributes where) {
  Location location = Location::unknown;
  co_await route_.locate(!where.is_empty(), where.any_device(), reason_to_stage(call) == nullptr, call.signature,
                         location);
  const bool stays = location == Location::on_gpus && reason_to_stage(call) == nullptr;
  progress::Task rest = location == Location::on_hosts ? host_.run(call)
                        : stays                        ? route_.run(call, where)
                                                       : stager_.run_in_pieces(call, where, {});
  co_await rest;
}

}  // namespace cohort::collectives
