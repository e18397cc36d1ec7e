#include "collectives/gpu/route.hpp"

#include <chrono>
#include <numeric>

#include "gpu/nccl.hpp"
#include "progress/waiting.hpp"
#include "support/log.hpp"

namespace cohort::collectives {
namespace {

bool lies_on(int device, bool has_elements, cohort_location_t location) {
  return !has_elements || location.kind == COHORT_LOCATION_MANAGED || location.device == device;
}

}  // namespace

DeviceRoute::DeviceRoute(DeviceFacts facts, Runner &host, progress::Link &mpi, progress::Engine &engine,
                         const Preferences &preferences)
    : facts_(std::move(facts)),
      host_(host),
      mpi_(mpi),
      engine_(engine),
      preferences_(preferences),
      members_(static_cast<size_t>(facts_.ranks)) {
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
  // Closing the link aborts what is left of NCCL's work, but other kernels may follow that.
  if (workspace_) workspace_->quarantine();
  for (gpu::Memory &memory : staging_) memory.quarantine();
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
    if (facts_.timeout_seconds > 0 &&
        std::chrono::duration<double>(Clock::now() - start).count() > facts_.timeout_seconds) {
      fail(COHORT_ERR_TIMEOUT, "the timeout has passed");
    }
    mpi_.progress();
    nccl_->progress();
    has_turn =
        has_turn || (gpu::LaunchOrder::is_turn_of(this, UINT64_MAX, true) && launch_lock.try_lock_for_nccl(*arbiter_));
    return is_done = has_turn && arbiter_->nccl_has_drained() && finished_.is_done() && nccl_->finish();
  });
}

// ---- Set-up ----

void DeviceRoute::bind(int device) {
  if (device == gpu::none) fail(COHORT_ERR_UNSUPPORTED, "it has no GPU");
  arbiter_ = &gpu::Arbiter::of(device);
  stream_.emplace(device);
}

progress::Task DeviceRoute::settle(int device, const cohort_signature_t signature) {
  given_.device = device;
  const Ballot ballot(host_, facts_.rank, signature);
  gpu::nccl::Candidate own{engine_.label(), facts_.rank, facts_.ranks, facts_.node, device, ""};
  const auto attempt = [&](const auto &step) {
    try {
      if (own.trouble.empty()) step();
    } catch (...) {
      own.trouble = current_error().what();
    }
  };

  // What follows allocates, so the GPU must have none of NCCL's work.
  gpu::Arbiter::LaunchLock launch_lock;
  if (way() != Way::staging) attempt([&] { bind(device); });
  if (stream_) {
    co_await take_turn(launch_lock, signature.sequence, way() == Way::nccl);
    co_await progress::until([&] { return arbiter_->nccl_has_drained(); });
    attempt([&] { workspace_.emplace(*stream_); });
  }
  if (way() == Way::nccl) {
    gpu::nccl::Verdict verdict;
    co_await gpu::nccl::connect(own, ballot, verdict);
    facts_.against_nccl = verdict.trouble;
    if (verdict.has_failed)
      warn_once("nccl", facts_.rank == 0, verdict.trouble + ". Device memory is slower without it.");
    if (verdict.link != nullptr) {
      nccl_ = &engine_.adopt(std::move(verdict.link));
      arbiter_->count_communicator(1);
      workspace_->use_nccl();
    }
  }
  if (way() == Way::mpi) {
    uint64_t unable = own.trouble.empty() ? 0 : static_cast<uint64_t>(facts_.rank) + 1;
    co_await ballot.greatest({&unable, 1});
    if (unable != 0) facts_.against_mpi = concat("rank ", unable - 1, " has no GPU to run kernels on");
  }
  if (way() == Way::staging) {
    workspace_.reset();
  } else {
    executor_.emplace(nccl_ != nullptr ? nccl_ : &mpi_, members_, facts_.rank, &*workspace_);
  }
  is_settled_ = true;
}

DeviceRoute::Way DeviceRoute::way() const {
  return facts_.against_nccl.empty() ? Way::nccl : facts_.against_mpi.empty() ? Way::mpi : Way::staging;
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
  given_.handle = handle;
}

// ---- Calls ----

bool DeviceRoute::reaches(const PointerAttributes &where) const {
  return lies_on(device(), where.has_send, where.send) && lies_on(device(), where.has_recv, where.recv);
}

Route DeviceRoute::select(const Call &call, Way way) const {
  progress::Link *const link = way == Way::nccl ? nccl_ : &mpi_;
  // NCCL leaves out the empty messages of a barrier's schedule.
  if (way == Way::nccl && (call.collective == COHORT_BARRIER ||
                           (preferences_.forced(call.collective) == nullptr && gpu::nccl::table().takes(&call) != 0))) {
    return {link, nullptr, "NCCL has this collective"};
  }
  Route route = collectives::select(call, {.ranks = facts_.ranks, .nodes = facts_.ranks, .links = {.bytes = &mpi_}},
                                    preferences_);
  route.link = link;
  return route;
}

progress::Task DeviceRoute::run(const Call &call, const PointerAttributes where) {
  return reaches(where) ? run_in_order(launch(call), call.signature.sequence) : run_with_staging_buffers(call, where);
}

progress::Task DeviceRoute::launch(const Call &call) {
  if (const algorithms::Algorithm *algorithm = select(call, way()).algorithm) {
    workspace_->note_work();
    co_await executor_->run(call, *algorithm);
    co_return;
  }
  Call whole = call;
  whole.memory = COHORT_MEMORY_DEVICE;
  whole.stream = stream_->handle;
  if (call.collective == COHORT_BARRIER) {
    whole.collective = COHORT_ALLREDUCE;
    whole.send = whole.recv = workspace_->scratch(1);
    whole.count = whole.element_size = 1;
    whole.dtype = COHORT_UINT8;
    whole.op = COHORT_MAX;
  }
  if (!nccl_->start(whole)) co_await progress::until([&] { return nccl_->advance(); });
}

progress::Task DeviceRoute::take_turn(gpu::Arbiter::LaunchLock &launch_lock, uint64_t sequence, bool for_nccl) const {
  co_await progress::until([&] {
    return gpu::LaunchOrder::is_turn_of(this, sequence, for_nccl) &&
           (for_nccl ? launch_lock.try_lock_for_nccl(*arbiter_) : launch_lock.try_lock_for_mpi(*arbiter_));
  });
}

progress::Task DeviceRoute::run_in_order(progress::Task work, uint64_t sequence) {
  const bool stays_on_stream = nccl_ != nullptr && given_.handle != nullptr;
  const bool is_captured = stays_on_stream && given_.is_capturing();
  const bool is_chained = nccl_ != nullptr && !is_captured;
  gpu::Arbiter::LaunchLock launch_lock;
  co_await take_turn(launch_lock, sequence, nccl_ != nullptr);
  dependencies_.set({given_, device(), device()});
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
    given_.hold_until(end);
  } else {
    co_await wait_for_own_stream();
  }
}

progress::Task DeviceRoute::wait_for_own_stream() {
  finished_.record(*stream_);
  co_await progress::until([&] { return finished_.is_done(); });
}

// A copy from or to plain host memory may block until the stream has run, so each is made only when it has.
progress::Task DeviceRoute::run_with_staging_buffers(const Call &call, const PointerAttributes where) {
  dependencies_.set({given_, where.send.device, where.recv.device});
  co_await progress::until([&] { return dependencies_.is_open() && arbiter_->nccl_has_drained(); });
  if (!lies_on(device(), where.has_send, where.send))
    staging_[0] = gpu::Memory::on_device(device(), where.send_buffer.bytes());
  if (!lies_on(device(), where.has_recv, where.recv))
    staging_[1] = gpu::Memory::on_device(device(), where.recv_buffer.bytes());
  Piece piece;
  piece.cut(call, facts_.rank, facts_.ranks, {}, staging_[0].get(), staging_[1].get());
  piece.fetch_input(*stream_);
  co_await run_in_order(launch(piece.call()), call.signature.sequence);
  co_await wait_for_own_stream();
  piece.deliver_output(*stream_);
  co_await wait_for_own_stream();
  staging_ = {};
}

}  // namespace cohort::collectives
