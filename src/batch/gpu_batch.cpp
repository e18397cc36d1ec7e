#include "batch/gpu_batch.hpp"

#include <algorithm>

#include "collectives/gpu/keys.hpp"
#include "collectives/gpu/runner.hpp"
#include "support/hash.hpp"

namespace cohort::batch {
namespace {

using Way = gpu::Way;

}  // namespace

void DeviceBatch::prepare(std::span<collectives::Call> calls, std::span<const messages::SendRecv> planned,
                          uint64_t digest) {
  calls_ = calls;
  digest_ = digest;
  own_device_ = user_of_pinned_ = gpu::none;
  has_data_ = has_route_ = needs_no_gpu_ = uses_nccl_ = false;
  is_small_ = true;
  attributes_.clear();
  launched_.clear();
  messages_.clear();
  staging_.reset(gpu::none);
  const auto note = [&](bool has_data, cohort_location_t location) {
    if (!has_data) return;
    has_data_ = true;
    if (own_device_ == gpu::none) own_device_ = location.device;
    if (location.kind == COHORT_LOCATION_PINNED) user_of_pinned_ = gpu::user_of(location);
  };
  for (const collectives::Call &call : calls) {
    const collectives::PointerAttributes &where = attributes_.emplace_back(call, group_.size());
    if (call.is_on_host) continue;
    note(where.has_recv, where.recv);
    note(where.has_send, where.send);
    is_small_ = is_small_ && group_.devices()->is_small(call);
  }
  for (const messages::SendRecv &exchange : planned) {
    if (exchange.send_bytes != 0) note(true, gpu::locate(exchange.send));
    if (exchange.recv_bytes != 0) note(true, gpu::locate(exchange.recv));
  }
}

// As for a single call, all ranks stage if one has only host buffers.
progress::Task DeviceBatch::choose_route(const cohort_signature_t signature, bool always_locates) {
  collectives::DeviceRoute &route = group_.devices()->route();
  bool stays_on_gpus = !route.facts().takes_any_memory;
  if (route.facts().takes_any_memory && (always_locates || !is_small_)) {
    auto location = collectives::Location::unknown;
    co_await route.locate(has_data_, own_device_, route.way() != Way::staging, signature, location);
    needs_no_gpu_ = location == collectives::Location::on_hosts;
    stays_on_gpus = location == collectives::Location::on_gpus;
    for (collectives::Call &call : calls_) {
      call.is_on_host = call.is_on_host || needs_no_gpu_;
      call.location = location;
    }
  }
  uses_nccl_ = stays_on_gpus && route.way() == Way::nccl;
  // Lets COHORT_CHECK tell apart two plans that have only messages.
  if (always_locates) digest_ = mix(digest_, signature.sequence);
  arrange();
  has_route_ = true;
}

void DeviceBatch::arrange() {
  const collectives::DeviceRoute &route = group_.devices()->route();
  const auto stage = [&](collectives::Call &call) {
    staging_.add(call, attributes_[static_cast<size_t>(&call - calls_.data())]);
  };
  if (!uses_nccl_) return fusion_.for_each_fused(stage);
  staging_.reset(route.device());
  for (collectives::Call &call : calls_) {
    if (call.is_on_host || call.collective == COHORT_BARRIER || !gpu::has_kernels(call.reduction) ||
        route.select(call, Way::nccl).algorithm != nullptr) {
      continue;
    }
    // The calls of one launch can't share the scratch.
    if (route.uses_keys(call) && call.collective != COHORT_ALLREDUCE) continue;
    call.memory = COHORT_MEMORY_DEVICE;
    call.stream = route.own_stream().handle;
    launched_.push_back(&call);
    stage(call);
  }
}

void DeviceBatch::add_message(const cohort_message_t &message, int peer, bool is_sent) {
  cohort_transfer_t &transfer = messages_.emplace_back(Message{{}, is_sent}).transfer;
  transfer.buffer = message.buffer;
  transfer.bytes = message.bytes;
  transfer.peer = peer;
  transfer.memory = COHORT_MEMORY_DEVICE;
  transfer.stream = group_.devices()->route().own_stream().handle;
}

void DeviceBatch::admit(bool has_other_messages) const {
  const gpu::Stream &given = group_.devices()->route().given_stream();
  if (!gpu::StreamDependencies(given, own_device_, user_of_pinned_).is_capturing()) return;
  if (given.handle == nullptr) gpu::refuse_capture("the group has no stream; see cohort_group_set_stream");
  if (has_other_messages) gpu::refuse_capture("it has a message that NCCL doesn't carry");
  if (!staging_.is_empty()) gpu::refuse_capture("a part of it runs on the host");
  for (const DerivedCalls::Entry &entry : fusion_.derived().all()) entry.steps->admit_alone();
  for (const collectives::Call &call : calls_) group_.devices()->admit(call);
}

progress::Task DeviceBatch::start(uint64_t sequence) {
  const collectives::DeviceRoute &route = group_.devices()->route();
  const bool may_stay =
      !route.facts().takes_any_memory || ((own_device_ != gpu::none || !has_data_) && (uses_nccl_ || !is_small_));
  group_.engine().history().note(progress::batch_signature(sequence, calls_.size(), digest_));
  return run(sequence, may_stay && route.way() != Way::staging
                           ? std::make_unique<gpu::LaunchOrder>(&route, sequence, route.way() == Way::nccl)
                           : nullptr);
}

progress::Task DeviceBatch::run(uint64_t sequence, [[maybe_unused]] std::unique_ptr<gpu::LaunchOrder> launch_order) {
  const cohort_signature_t signature = progress::batch_signature(sequence, calls_.size(), digest_);
  const gpu::Stream &given = group_.devices()->route().given_stream();
  if (!has_route_) co_await choose_route(signature, false);
  // What the host reads, it reads after the stream's work.
  if (given.handle != nullptr ? !uses_nccl_ : user_of_pinned_ != gpu::none) {
    dependencies_.set({given, user_of_pinned_, gpu::none});
    co_await progress::until([&] { return dependencies_.is_open(); });
  }

  const auto abandon = [](StagedCalls *staging) { staging->abandon(); };
  std::unique_ptr<StagedCalls, decltype(abandon)> running(&staging_);
  co_await staging_.fetch(given, group_.rank(), group_.size());
  progress::Task work = uses_nccl_ ? run_on_nccl(signature) : fusion_.run_in_turn(group_, sequence);
  co_await work;
  if (!staging_.is_empty()) co_await staging_.deliver();
  static_cast<void>(running.release());
}

progress::Task DeviceBatch::run_on_nccl(const cohort_signature_t signature) {
  collectives::DeviceRoute &route = group_.devices()->route();
  // The NCCL group passes no runner, so this is what gets compared.
  if (group_.settings().check) {
    const collectives::Call barrier = collectives::internal_barrier(signature);
    co_await group_.runner().run(barrier);
  }
  if (!launched_.empty() || !messages_.empty()) co_await route.run_in_order(launch(), signature.sequence);
  if (!staging_.is_empty()) {
    finished_.record(route.own_stream());
    co_await progress::until([&] { return finished_.is_done(); });
  }
  for (collectives::Call &call : calls_) {
    call.signature = signature;
    if (call.memory == COHORT_MEMORY_DEVICE) continue;
    const DerivedCall *derived = fusion_.derived().owner_of(static_cast<size_t>(&call - calls_.data()));
    progress::Task alone = derived != nullptr ? derived->run_alone(signature) : group_.runner().run(call);
    co_await alone;
  }
}

progress::Task DeviceBatch::launch() {
  const collectives::DeviceRoute &route = group_.devices()->route();
  progress::Link &nccl = *route.nccl();
  of_keys_.clear();
  of_keys_.reserve(launched_.size());
  for (const collectives::Call *call : launched_) {
    nccl.start(route.uses_keys(*call)
                   ? of_keys_.emplace_back(collectives::make_keys(*call, group_.size(), nullptr, route.own_stream()))
                   : *call);
  }
  for (auto &[transfer, is_sent] : messages_) {
    transfer.state = COHORT_TRANSFER_PENDING;
    is_sent ? nccl.send(transfer) : nccl.recv(transfer);
  }
  co_await progress::until([&] { return nccl.advance(); });
  for (const collectives::Call *call : launched_) {
    if (route.uses_keys(*call)) collectives::restore_from_keys(*call, route.own_stream());
  }
}

}  // namespace cohort::batch
