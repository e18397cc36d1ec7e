#include "collectives/gpu/route.hpp"

#include <chrono>
#include <numeric>
#include <thread>

#include "bootstrap/agree.hpp"
#include "collectives/gpu/keys.hpp"
#include "collectives/gpu/nccl_rules.hpp"
#include "gpu/nccl.hpp"
#include "progress/waiting.hpp"
#include "support/hash.hpp"
#include "support/log.hpp"
#include "support/quarantine.hpp"

namespace cohort::collectives {
namespace {

// A rank's vote on where the buffers lie.
enum : int64_t { on_host, anywhere, on_gpu };

bool lies_on(int device, bool has_elements, cohort_location_t location) {
  return !has_elements || location.kind == COHORT_LOCATION_MANAGED || location.device == device;
}

// Never 0.
uint64_t shape_of(const Call &call) {
  const uint64_t kind = digest_of(std::array<int, 4>{call.collective, call.dtype, call.op, call.root});
  return mix(mix(kind, call.count), call.element_size) | uint64_t{1} << 63;
}

}  // namespace

DeviceRoute::DeviceRoute(gpu::GroupFacts facts, Runner &host, progress::Link &mpi, messages::Router &router,
                         progress::Engine &engine, const Preferences &preferences)
    : binding_{std::move(facts)},
      oob_(host, binding_.facts.rank, binding_.facts.ranks),
      mpi_(mpi),
      router_(router),
      engine_(engine),
      preferences_(preferences),
      members_(static_cast<size_t>(binding_.facts.ranks)) {
  std::iota(members_.begin(), members_.end(), 0);
}

DeviceRoute::~DeviceRoute() {
  if (nccl_ != nullptr) arbiter_->count_communicator(-1);
  try {
    if (!engine_.has_left_messages()) {
      drain();
      return;
    }
  } catch (...) {
    print_line({"group ", engine_.label(), " ended before its work on the GPU: ", current_error().what()});
  }
  // Closing the link aborts what is left of NCCL's work, but other kernels may follow that. So may a launch that the
  // link has left behind.
  if (nccl_ != nullptr) quarantine(stream_.release());
  if (workspace_) workspace_->quarantine();
  for (gpu::Memory &memory : staging_) memory.quarantine();
  for (const auto *kept : {&in_use_, &in_graphs_}) {
    for (const gpu::SharedMemory &memory : *kept) memory->quarantine();
  }
}

// NCCL frees memory as it ends, so no other group's kernel may be waiting on the GPU.
void DeviceRoute::drain() {
  if (nccl_ == nullptr) return;
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  gpu::Arbiter::LaunchLock launch_lock;
  bool has_turn = false;
  bool is_done = false;
  progress::wait_until([&] {
    if (is_done) return true;
    if (binding_.facts.timeout_seconds > 0 &&
        std::chrono::duration<double>(Clock::now() - start).count() > binding_.facts.timeout_seconds) {
      fail(COHORT_ERR_TIMEOUT, "the timeout has passed");
    }
    mpi_.progress();
    nccl_->progress();
    has_turn =
        has_turn || (gpu::LaunchOrder::is_turn_of(this, UINT64_MAX, true) && launch_lock.try_lock_for_nccl(*arbiter_));
    return is_done = has_turn && arbiter_->nccl_has_drained() && finished_.is_done() && nccl_->finish();
  });
}

void DeviceRoute::set_stream(void *handle) {
  if (handle != nullptr && device() == gpu::none) fail(COHORT_ERR_UNSUPPORTED, "this rank has no GPU");
  try {
    // Fails for a stream of another GPU.
    if (handle != nullptr) gpu::Event().record({device(), handle});
  } catch (const Error &error) {
    fail(COHORT_ERR_ARGUMENT, "this is no stream of the group's GPU, which is device ", device(), " (", error.what(),
         ")");
  }
  binding_.stream.handle = handle;
}

// A rank with no data goes along with the others, if it has a GPU to do so with.
progress::Task DeviceRoute::locate(bool has_data, int own_device, bool may_stay, const cohort_signature_t signature,
                                   Location &location) {
  const int usable = has_data ? own_device : is_settled_ ? device() : gpu::current();
  bootstrap::Agreement agreement(oob(signature), std::nullopt,
                                 own_device != gpu::none ? on_gpu
                                 : usable != gpu::none   ? anywhere
                                                         : on_host);
  co_await agreement;
  const bootstrap::Bounds all = agreement.bounds();
  location = all.greatest != on_gpu ? Location::on_hosts : all.least == on_host ? Location::mixed : Location::on_gpus;
  if (location == Location::on_gpus && may_stay && !is_settled_) co_await settle(usable, signature);
}

bool DeviceRoute::reaches(const PointerAttributes &where) const {
  return lies_on(device(), where.has_send, where.send) && lies_on(device(), where.has_recv, where.recv);
}

bool DeviceRoute::uses_keys(const Call &call) const {
  return all_have_keys_ && has_keys(call, binding_.facts.ranks) && preferences_.forced(call.collective) == nullptr;
}

Route DeviceRoute::select(const Call &call, Way way) const {
  const int ranks = binding_.facts.ranks;
  // NCCL leaves out the empty messages of a barrier's schedule.
  const bool is_up_to_nccl =
      way == Way::nccl && (call.collective == COHORT_BARRIER || preferences_.forced(call.collective) == nullptr);
  if (is_up_to_nccl && (call.collective == COHORT_BARRIER || gpu::nccl::table().takes(&call) != 0))
    return {nccl_, nullptr, "NCCL has this collective"};
  if (is_up_to_nccl && uses_keys(call))
    return {nccl_, nullptr, "NCCL has this collective for integers in the floats' order"};
  Route route = is_up_to_nccl ? select_over_nccl(call, ranks)
                              : collectives::select(call, {.ranks = ranks, .nodes = ranks, .links = {.bytes = &mpi_}},
                                                    preferences_);
  route.link = way == Way::nccl ? nccl_ : &mpi_;
  return route;
}

progress::Task DeviceRoute::run(const Call &call, const PointerAttributes where) {
  if (!reaches(where)) return run_with_staging_buffers(call, where);
  return may_take_given_stream(call) ? run_on_given_stream(call)
                                     : run_in_order(launch(call, *stream_), call.signature.sequence);
}

// A timeout must be able to end a launch. CUDA's handles 1 and 2 are its default streams, and the second means another
// stream on another thread.
bool DeviceRoute::may_take_given_stream(const Call &call) const {
  const uint64_t shape = shape_of(call);
  return reinterpret_cast<uintptr_t>(binding_.stream.handle) > 2 && launched_[shape % launched_.size()] == shape &&
         binding_.facts.timeout_seconds == 0 && !binding_.stream.is_capturing();
}

// NCCL has the connections, so the launch waits for no peer, and has ended before the program has its stream back.
progress::Task DeviceRoute::run_on_given_stream(const Call &call) {
  gpu::Arbiter::LaunchLock launch_lock;
  co_await take_turn(launch_lock, call.signature.sequence, true);
  const gpu::Scope scope(device());
  arbiter_->follow_nccl(binding_.stream);
  for (progress::Task work = launch(call, binding_.stream); !work.advance();) std::this_thread::yield();
  arbiter_->note_nccl(binding_.stream);
}

progress::Task DeviceRoute::launch(const Call &call, const gpu::Stream stream) {
  if (const algorithms::Algorithm *algorithm = select(call, way()).algorithm) {
    workspace_->note_work();
    co_await executor_->run(call, *algorithm);
    co_return;
  }
  const bool is_keyed = uses_keys(call);
  const int ranks = binding_.facts.ranks;
  Call whole = is_keyed ? make_keys(call, ranks, workspace_->scratch(scratch_for_keys(call, ranks)), stream) : call;
  whole.memory = COHORT_MEMORY_DEVICE;
  whole.stream = stream.handle;
  if (call.collective == COHORT_BARRIER) {
    whole.collective = COHORT_ALLREDUCE;
    whole.send = whole.recv = workspace_->scratch(1);
    whole.count = whole.element_size = 1;
    whole.dtype = COHORT_UINT8;
    whole.op = COHORT_MAX;
  }
  if (!nccl_->start(whole)) co_await progress::until([&] { return nccl_->advance(); });
  if (is_keyed) restore_from_keys(call, stream);
  if (!call.traits().varies) launched_[shape_of(call) % launched_.size()] = shape_of(call);
}

progress::Task DeviceRoute::take_turn(gpu::Arbiter::LaunchLock &launch_lock, uint64_t sequence, bool for_nccl) const {
  co_await progress::until([&] {
    return gpu::LaunchOrder::is_turn_of(this, sequence, for_nccl) &&
           (for_nccl ? launch_lock.try_lock_for_nccl(*arbiter_) : launch_lock.try_lock_for_mpi(*arbiter_));
  });
}

progress::Task DeviceRoute::run_in_order(progress::Task work, uint64_t sequence, Join join) {
  const bool stays_on_stream = nccl_ != nullptr && binding_.stream.handle != nullptr;
  const bool is_captured = stays_on_stream && binding_.stream.is_capturing();
  const bool is_chained = nccl_ != nullptr && !is_captured;
  gpu::Arbiter::LaunchLock launch_lock;
  co_await take_turn(launch_lock, sequence, nccl_ != nullptr);
  dependencies_.set({binding_.stream, device(), device()});
  dependencies_.hold(*stream_);
  if (is_chained) arbiter_->follow_nccl(*stream_);
  co_await progress::until([&] {
    // MPI, too, needs the buffers' device to be current.
    const gpu::Scope scope(device());
    return work.advance();
  });
  if (is_chained) arbiter_->note_nccl(*stream_);
  launch_lock.release();

  if (stays_on_stream) {
    gpu::Event &end = is_captured ? captured_ : finished_;
    end.record(*stream_);
    if (join == Join::later) co_await progress::next_poll();
    binding_.stream.hold_until(end);
  } else {
    co_await wait_for_own_stream();
  }
}

progress::Task DeviceRoute::wait_for_own_stream() {
  finished_.record(*stream_);
  co_await progress::until([&] { return finished_.is_done(); });
  in_use_.clear();
}

progress::Task DeviceRoute::wait_until_drained() {
  co_await progress::until([&] { return arbiter_->nccl_has_drained(); });
  in_use_.clear();
}

void DeviceRoute::keep_while_in_use(std::span<const gpu::SharedMemory> memory) {
  const bool is_captured = binding_.stream.handle != nullptr && binding_.stream.is_capturing();
  (is_captured ? in_graphs_ : in_use_).insert(memory.begin(), memory.end());
}

// A copy from or to plain host memory may block until the stream has run, so each is made only when it has.
progress::Task DeviceRoute::run_with_staging_buffers(const Call &call, const PointerAttributes where) {
  dependencies_.set({binding_.stream, where.send.device, where.recv.device});
  co_await progress::until([&] { return dependencies_.is_open() && arbiter_->nccl_has_drained(); });
  if (!lies_on(device(), where.has_send, where.send))
    staging_[0] = gpu::Memory::on_device(device(), where.send_buffer.bytes());
  if (!lies_on(device(), where.has_recv, where.recv))
    staging_[1] = gpu::Memory::on_device(device(), where.recv_buffer.bytes());
  Piece piece;
  piece.cut(call, binding_.facts.rank, binding_.facts.ranks, {}, staging_[0].get(), staging_[1].get());
  piece.fetch_input(*stream_);
  co_await run_in_order(launch(piece.call(), *stream_), call.signature.sequence);
  co_await wait_for_own_stream();
  piece.deliver_output(*stream_);
  co_await wait_for_own_stream();
  staging_ = {};
}

}  // namespace cohort::collectives
