#include "collectives/executor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "messages/router.hpp"
#include "progress/tags.hpp"

namespace cohort::collectives {
namespace {

using schedule::Action;
using schedule::Space;

constexpr size_t kept_scratch = size_t{16} << 20;

bool is_transfer(const schedule::Step &step) { return step.action == Action::send || step.action == Action::recv; }

// In an exscan, rank 0 needn't have a buffer for the identity.
bool is_discarded(const Call &call, const schedule::Step &step) {
  return step.action == Action::identity && call.recv == nullptr;
}

// So that ranks that are out of step don't take each other's data.
int tag_of(const Call &call) { return static_cast<int>(call.signature.sequence % (COHORT_MAX_TAG + 1)); }

size_t most_in_flight(std::span<const schedule::Step> steps) {
  size_t most = 0;
  size_t now = 0;
  for (const schedule::Step &step : steps) {
    if (step.action == Action::wait) now = 0;
    if (is_transfer(step)) most = std::max(most, ++now);
  }
  return most;
}

}  // namespace

// Tidies up however a call ends.
class Executor::Running {
 public:
  explicit Running(Executor &executor) : executor_(&executor) {}
  Running(Running &&other) noexcept : executor_(std::exchange(other.executor_, nullptr)) {}
  ~Running() {
    if (executor_ != nullptr) executor_->finish();
  }

 private:
  Executor *executor_;
};

progress::Task Executor::run(const Call &call, const algorithms::Algorithm &algorithm) {
  prepare(call, algorithm);
  const Running running(*this);
  if (nccl_ != nullptr) {
    connect_new_peers(call);
    co_await progress::until([&] { return transfers_are_done(call); });
  }
  co_await progress::until([&] { return advance(call); });
}

[[gnu::flatten]] progress::Task Executor::start(const Call &call, const algorithms::Algorithm &algorithm) {
  prepare(call, algorithm);
  const bool hurries = is_spread_ && scratch_.capacity() <= kept_scratch;
  return hurries && advance_at_once(call) ? progress::Task() : start_waiting(call, hurries);
}

// Takes the steps up to the first message that needs a transfer, and says whether there is none. Until then there is
// nothing to wait for, or to tidy up.
bool Executor::advance_at_once(const Call &call) {
  messages::Envelope envelope{0, tag_of(call), messages::Context::schedule, 0};
  for (const schedule::Step &step : schedule_.steps()) {
    if (!is_transfer(step)) {
      if (step.action != Action::wait) compute(call, step);
    } else if (!transfer_at_once(envelope, step)) {
      next_step_ = static_cast<size_t>(&step - schedule_.steps().data());
      return false;
    }
  }
  return true;
}

[[gnu::noinline]] progress::Task Executor::start_waiting(const Call &call, bool has_tried) {
  Running running(*this);
  if (has_tried) start_transfer(call, schedule_.steps()[next_step_++]);
  return advance(call) ? progress::Task() : go_on(call, std::move(running));
}

progress::Task Executor::go_on(const Call &call, Running running) {
  // A parameter would last as long as the task does, which may be into the next call.
  const Running until_done = std::move(running);
  co_await progress::until([&] { return advance(call); });
}

// Issues steps until one must wait, and says whether all are done.
bool Executor::advance(const Call &call) {
  for (const schedule::Step &step : schedule_.steps().subspan(next_step_)) {
    if (step.action == Action::wait) {
      if (!transfers_are_done(call)) return false;
    } else {
      if (workspace_ != nullptr && is_transfer(step) && !workspace_->lets_transfers_start()) return false;
      issue(call, step);
    }
    ++next_step_;
  }
  return transfers_are_done(call);
}

void Executor::prepare(const Call &call, const algorithms::Algorithm &algorithm) {
  const reduce::Reduction &reduction = call.reduction;
  const Key key{
      &algorithm,        call.count, call.element_size, reduction.partial_size(), call.root, reduction.is_direct(),
      call.in_place != 0};
  if (key != key_) [[unlikely]]
    build(call, key);
  next_step_ = 0;
  const size_t bytes = schedule_.scratch_bytes();
  spaces_ = {
      static_cast<std::byte *>(const_cast<void *>(call.send)), static_cast<std::byte *>(call.recv),
      workspace_ != nullptr ? workspace_->scratch(std::max(bytes, 2 * members_.size())) : scratch_.reserve(bytes)};
}

[[gnu::noinline]] void Executor::build(const Call &call, const Key &key) {
  const auto per_rank = [&](const size_t *array) { return std::span(array, array == nullptr ? 0 : members_.size()); };
  const bool reduces = call.traits().reduces;
  key_ = {};
  schedule_.clear();
  key.algorithm->build(
      {.collective = call.collective,
       .rank = rank_,
       .size = static_cast<int>(members_.size()),
       .root = key.root,
       .count = key.count,
       .element_size = key.element_size,
       .partial_size = reduces ? key.partial_size : key.element_size,
       .direct = !reduces || key.direct,
       .in_place = key.in_place,
       .send_counts = per_rank(call.send_counts),
       .send_offsets = per_rank(call.send_offsets),
       .recv_counts = per_rank(call.recv_counts),
       .recv_offsets = per_rank(call.recv_offsets),
       .segment_bytes = workspace_ != nullptr ? workspace_->segment_bytes() : algorithms::default_segment_bytes},
      schedule_);
  const size_t most = most_in_flight(schedule_.steps());
  nccl_ != nullptr ? nccl_transfers_.reserve(most) : transfers_.reserve(most);
  if (!call.traits().varies) key_ = key;
}

// NCCL makes all new connections of one launch together, and each needs the peer's launch to get as far. Ranks that
// group their steps differently would deadlock. So one byte first crosses every connection that the call will open.
void Executor::connect_new_peers(const Call &call) {
  is_connected_.resize(2 * members_.size());
  nccl_transfers_.reserve(is_connected_.size());
  for (const schedule::Step &step : schedule_.steps()) {
    if (!is_transfer(step) || step.size == 0) continue;
    const size_t index = 2 * static_cast<size_t>(step.peer) + (step.action == Action::recv ? 1 : 0);
    if (is_connected_[index]) continue;
    is_connected_[index] = true;
    const schedule::Place byte{Space::scratch, index};
    issue(call, {step.action, step.peer, 1, byte, byte, {}});
  }
}

std::byte *Executor::at(schedule::Place place) const {
  return spaces_[static_cast<size_t>(place.space)] + place.offset;
}

std::byte *Executor::buffer_of(const schedule::Step &transfer) const {
  return at(transfer.action == Action::send ? transfer.from : transfer.to);
}

void Executor::issue(const Call &call, const schedule::Step &step) {
  if (!is_transfer(step)) {
    if (workspace_ == nullptr) return compute(call, step);
    return workspace_->apply(call, step, is_discarded(call, step) ? nullptr : at(step.to), at(step.from),
                             at(step.right));
  }
  const bool may_hurry = workspace_ == nullptr && transfers_.empty() &&
                         !router_->shares_memory_with(members_[static_cast<size_t>(step.peer)]);
  messages::Envelope envelope{0, tag_of(call), messages::Context::schedule, 0};
  if (!may_hurry || !transfer_at_once(envelope, step)) start_transfer(call, step);
}

void Executor::compute(const Call &call, const schedule::Step &step) const {
  switch (step.action) {
    case Action::copy:
      if (at(step.to) != at(step.from)) std::memcpy(at(step.to), at(step.from), step.size);
      return;
    case Action::widen:
      return call.reduction.widen(at(step.to), at(step.from), step.size);
    case Action::combine:
      return call.reduction.combine(at(step.to), at(step.from), at(step.right), step.size);
    case Action::narrow:
      return call.reduction.narrow(at(step.to), at(step.from), step.size, step.peer);
    case Action::identity:
      if (!is_discarded(call, step)) call.reduction.fill_identity(at(step.to), step.size);
      return;
    case Action::send:
    case Action::recv:
    case Action::wait:
      return;
  }
}

// An MPI writes past a receive that is too small, so a message can do without its envelope only if its tag matches no
// receive of another size. A link with few tags has them only for round sizes.
std::optional<int> Executor::tag_by_size(const schedule::Step &step) const {
  constexpr size_t most_bytes = algorithms::default_segment_bytes;
  constexpr size_t tag_range = COHORT_MAX_TAG + 1;
  if (step.checks_size || workspace_ != nullptr || step.size <= messages::InterNode::largest_eager) return {};
  const size_t tags = (static_cast<size_t>(largest_tag_) + 1) / tag_range * progress::sized_tags;
  const size_t unit = most_bytes / std::min(std::bit_floor(tags), most_bytes);
  if (step.size > most_bytes || step.size % unit != 0) return {};
  const size_t index = step.size / unit - 1;
  return static_cast<int>(index / progress::sized_tags * tag_range + progress::first_sized_tag +
                          index % progress::sized_tags);
}

[[gnu::noinline]] void Executor::start_transfer(const Call &call, const schedule::Step &step) {
  void *const buffer = buffer_of(step);
  const int peer = members_[static_cast<size_t>(step.peer)];
  const bool is_send = step.action == Action::send;
  if (nccl_ != nullptr) {
    cohort_transfer_t &transfer = nccl_transfers_.emplace_back(cohort_transfer_t{buffer,
                                                                                 step.size,
                                                                                 peer,
                                                                                 0,
                                                                                 COHORT_LANE_COLLECTIVE,
                                                                                 COHORT_MEMORY_DEVICE,
                                                                                 workspace_->stream(),
                                                                                 COHORT_TRANSFER_PENDING,
                                                                                 step.size,
                                                                                 {}});
    return is_send ? nccl_->send(transfer) : nccl_->recv(transfer);
  }
  messages::Transfer &transfer = transfers_.emplace_back();
  transfer.buffer = buffer;
  transfer.bytes = transfer.message_bytes = step.size;
  transfer.peer = peer;
  transfer.tag = tag_of(call);
  transfer.context = messages::Context::schedule;
  if (const std::optional<int> tag = tag_by_size(step); tag && !router_->shares_memory_with(peer)) {
    transfer.tag = *tag;
    transfer.context = messages::Context::plan;
  }
  if (workspace_ != nullptr && step.size != 0) transfer.device = workspace_->device();
  is_send ? router_->send(transfer) : router_->recv(transfer);
}

// A small message between nodes needs no transfer if the link takes it at once, or has it already.
bool Executor::transfer_at_once(messages::Envelope &envelope, const schedule::Step &step) {
  envelope.source = members_[static_cast<size_t>(step.peer)];
  envelope.bytes = step.size;
  return step.action == Action::send ? router_->send_step_at_once(envelope, at(step.from))
                                     : router_->receive_step_at_once(envelope, at(step.to));
}

bool Executor::transfers_are_done(const Call &call) {
  return (transfers_.empty() && nccl_ == nullptr) || poll_transfers(call);
}

[[gnu::noinline]] bool Executor::poll_transfers(const Call &call) {
  if (nccl_ != nullptr) {
    bool are_done = true;
    for (cohort_transfer_t &transfer : nccl_transfers_) are_done = nccl_->test(transfer) && are_done;
    if (are_done) nccl_transfers_.clear();
    return are_done;
  }
  const auto is_pending = [&](const messages::Transfer &transfer) {
    require_right_size(call, transfer);
    return transfer.is_pending();
  };
  // All are looked at each time, since one may show a mismatch for which another will never end.
  for (bool has_moved = true; std::ranges::count_if(transfers_, is_pending) != 0; has_moved = router_->poll()) {
    if (!has_moved) return false;
  }
  transfers_.clear();
  return true;
}

void Executor::require_right_size(const Call &call, const messages::Transfer &transfer) const {
  if (transfer.message_bytes == transfer.bytes) return;
  fail(COHORT_ERR_MISMATCH, "call ", call.signature.sequence, ", ", progress::describe(call.signature), ": rank ",
       transfer.peer, " sent ", transfer.message_bytes > transfer.bytes ? "more" : "fewer", " than the ",
       transfer.bytes, " bytes that rank ", members_[static_cast<size_t>(rank_)],
       " expected; the ranks' counts or types differ");
}

void Executor::finish() noexcept {
  bool released = true;
  for (cohort_transfer_t &transfer : nccl_transfers_) released = nccl_->abandon(transfer) && released;
  for (messages::Transfer &transfer : transfers_) released = router_->abandon(transfer) && released;
  nccl_transfers_.clear();
  transfers_.clear();
  if (!released) scratch_.quarantine();
  if (scratch_.capacity() > kept_scratch) scratch_.clear();
}

}  // namespace cohort::collectives
