// The entry points that give a rank its GPU, and wait for its stream.
#include "api/timer.hpp"
#include "bootstrap/agree.hpp"
#include "bootstrap/hardware.hpp"
#include "collectives/gpu/runner.hpp"
#include "gpu/device.hpp"
#include "group/group.hpp"

using namespace cohort;

namespace {

progress::Task reach_end_of(const gpu::Stream stream) {
  gpu::Event end;
  end.record(stream);
  co_await progress::until([&] { return end.is_done(); });
}

}  // namespace

cohort_result_t cohort_group_queue_exact_sums(cohort_group_t group, int queues) {
  return guarded(__func__, [&] {
    group::Group &chosen = group::usable(group);
    if (chosen.engine().has_open_requests()) {
      chosen.next_sequence();  // as for any refused collective
      fail(COHORT_ERR_STATE, "the group has requests pending; wait for them first");
    }
    chosen.barrier();
    if (!bootstrap::agree(chosen.communicators(), std::nullopt, queues != 0 ? 1 : 0).are_equal())
      fail(COHORT_ERR_ARGUMENT, "queues is 0 on some ranks and not on others");
    chosen.exact_sums().are_queued = queues != 0;
  });
}

cohort_result_t cohort_group_synchronize(cohort_group_t group) {
  return guarded(__func__, [&] {
    group::Group &waiting = group::usable(group);
    waiting.require_not_recording();
    progress::Engine &engine = waiting.engine();
    engine.move_to_this_thread();
    const gpu::Stream stream = waiting.devices() != nullptr ? waiting.devices()->route().given_stream() : gpu::Stream();
    if (stream.handle == nullptr) return engine.thread().keep_moving();
    if (stream.is_capturing()) gpu::refuse_capture("it waits for the GPU");
    api::Timer timer("group_synchronize", &waiting);
    // It queues behind the pending collectives, and is timed as the last one, if there was any. So the watchdog names
    // the ranks that have not reached that.
    progress::Request request;
    request.message.tag = progress::MessageNote::stream_tag;
    request.task = reach_end_of(stream);
    progress::run_blocking(engine, progress::Engine::Kind::collective, request);
    // NCCL's kernels may end early after a failure, which a short wait would miss.
    engine.poll_links();
    engine.require_unbroken();
    timer.stop();
  });
}

cohort_result_t cohort_nearest_gpu(cohort_group_t group, int *device) {
  return guarded(__func__, [&] {
    if (device != nullptr) *device = gpu::none;
    group::Group &asking = group::usable(group);
    asking.barrier();
    bootstrap::agree(asking.communicators(), [&] { required(device, "device"); });
    const int chosen = bootstrap::choose_gpu(asking.communicators(), asking.peer_table().node_ranks());
    if (chosen == gpu::none) fail(COHORT_ERR_UNSUPPORTED, "no GPU can be used: ", gpu::trouble());
    required(device, "device") = chosen;
  });
}
