#include "batch/plan_messages.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "batch/gpu_batch.hpp"
#include "bootstrap/agree.hpp"
#include "collectives/gpu/runner.hpp"
#include "messages/endpoint.hpp"
#include "support/timing.hpp"

namespace cohort::batch {
namespace {

// Copying a larger message twice more costs more than its descriptor.
constexpr size_t largest_packed = 1024;

PlannedMessage::Reach reach_of(const void *buffer, const messages::SendRecv &exchange, group::Group &group,
                               const DeviceBatch *devices) {
  if (devices == nullptr) return PlannedMessage::host;
  const cohort_location_t location = gpu::locate(buffer);
  if (location.device == gpu::none) return PlannedMessage::host;
  const bool is_near = location.device == group.devices()->route().device() || location.kind == COHORT_LOCATION_MANAGED;
  return devices->uses_nccl() && is_near && !exchange.is_in_place() ? PlannedMessage::nccl : PlannedMessage::link_only;
}

}  // namespace

std::vector<Partner> PlanMessages::list(group::Group &group, std::span<const messages::SendRecv> messages,
                                        const DeviceBatch *devices) {
  const auto reach = [&](const void *buffer, const messages::SendRecv &exchange) {
    return reach_of(buffer, exchange, group, devices);
  };
  // On a device, the port makes the copy.
  const auto needs_snapshot = [&](const messages::SendRecv &exchange) {
    return exchange.is_in_place() && reach(exchange.send, exchange) == PlannedMessage::host;
  };
  std::vector<const messages::SendRecv *> by_tag;
  size_t snapshot_bytes = 0;
  for (const messages::SendRecv &exchange : messages) {
    by_tag.push_back(&exchange);
    if (needs_snapshot(exchange)) snapshot_bytes += exchange.send_bytes;
  }
  std::ranges::stable_sort(by_tag, {}, &messages::SendRecv::tag);

  std::byte *snapshot = snapshots_.reserve(snapshot_bytes);
  std::map<int, Partner> by_rank;
  size_t turn = 0;
  for (const messages::SendRecv *call : by_tag) {
    void *send = const_cast<void *>(call->send);
    if (needs_snapshot(*call)) {
      copies_.push_back({snapshot, send, call->send_bytes});
      send = std::exchange(snapshot, snapshot + call->send_bytes);
    }
    if (call->sends()) by_rank[call->to].sends.push_back({{send, call->send_bytes}, reach(send, *call), call, turn++});
    if (call->receives()) {
      by_rank[call->from].receives.push_back({{call->recv, call->recv_bytes}, reach(call->recv, *call), call, turn++});
    } else if (call->envelope != nullptr) {
      envelopes_.push_back({call->envelope, messages::empty_envelope});
    }
  }
  std::vector<Partner> partners;
  for (auto &[rank, partner] : by_rank) partners.emplace_back(std::move(partner)).rank = rank;
  return partners;
}

void PlanMessages::connect(group::Group &group, std::span<const messages::SendRecv> messages, int own_tag,
                           DeviceBatch *devices) {
  endpoint_ = &group.endpoint();
  std::vector<Partner> partners;
  bootstrap::agree(group.communicators(), [&] { partners = list(group, messages, devices); });
  introduce(group, partners, own_tag);
  bootstrap::agree(group.communicators(), [&] {
    for (Partner &partner : partners) route(partner, group.rank(), own_tag, devices);
    std::vector<const Step *> in_turn(steps_.size());
    std::iota(in_turn.begin(), in_turn.end(), steps_.data());
    // Receives from other nodes come first, so that the MPI finds them posted. Within the node, sends come first. A
    // GPU's port needs a call's send before its receive, if the call is in place.
    std::ranges::sort(in_turn, {}, [&](const Step *step) {
      const bool is_early =
          !step->is_send && group.devices() == nullptr && !endpoint_->router().shares_memory_with(step->transfer.peer);
      return std::pair(is_early ? 0 : step->is_send ? 1 : 2, step->turn);
    });
    std::vector<Step> sorted;
    for (const Step *step : in_turn) sorted.push_back(*step);
    steps_ = std::move(sorted);
  });
  finished_ = steps_.size();
  if (devices != nullptr) user_of_pinned_ = devices->user_of_pinned();
  if ((group.settings().memory == COHORT_MEMORY_DEVICE || user_of_pinned_ != gpu::none) && leaves_nccl())
    stream_ = &group.devices()->route().given_stream();
}

void PlanMessages::route(Partner &partner, int own_rank, int own_tag, DeviceBatch *devices) {
  for (const PlannedMessage &message : partner.receives) {
    const messages::SendRecv &call = *message.call;
    if (call.envelope != nullptr)
      envelopes_.push_back({call.envelope, {partner.rank, call.tag, message.bytes / call.element_size}});
  }
  const bool is_self = partner.rank == own_rank;
  if (partner.channel == nullptr) {
    std::byte *const sent = pack_small_messages(partner.sends, packs_, nullptr);
    pack_small_messages(partner.receives, unpacks_, is_self ? sent : nullptr);
  }
  for (size_t i = 0; is_self && i < partner.receives.size(); ++i) {
    const PlannedMessage &message = partner.receives[i];
    if (message.reach == PlannedMessage::host && message.bytes != 0 && message.buffer != partner.sends[i].buffer)
      copies_.push_back({message.buffer, partner.sends[i].buffer, message.bytes});
  }
  const bool host_takes_router = partner.channel == nullptr && !is_self;
  for (const bool are_sent : {true, false}) {
    for (const PlannedMessage &message : are_sent ? partner.sends : partner.receives) {
      if (message.reach == PlannedMessage::nccl) {
        devices->add_message(message, partner.rank, are_sent);
      } else if (message.reach == PlannedMessage::link_only || host_takes_router) {
        add_step(message, partner.rank, are_sent ? partner.tag : own_tag, are_sent);
      }
    }
  }
  if (partner.channel != nullptr) channels_.push_back(std::move(partner.channel));
}

// Both ends know the sizes and the reach of their messages, so they pack alike. The first small one stands for all.
std::byte *PlanMessages::pack_small_messages(std::vector<PlannedMessage> &messages, std::vector<Pack> &packs,
                                             std::byte *packed) {
  const auto is_small = [](const PlannedMessage &message) {
    return message.reach == PlannedMessage::host && message.bytes <= largest_packed;
  };
  std::vector<layout::Run> runs;
  for (const PlannedMessage &message : messages) {
    if (is_small(message)) runs.push_back({reinterpret_cast<intptr_t>(message.buffer), message.bytes});
  }
  if (runs.size() < 2) return nullptr;
  layout::ByteLayout places = layout::layout_of_runs(runs);
  const size_t bytes = places.bytes();
  if (packed == nullptr) packed = packed_.emplace_back().reserve(bytes);
  packs.push_back({std::move(places), packed});
  const auto first = std::ranges::find_if(messages, is_small);
  messages.erase(std::remove_if(first + 1, messages.end(), is_small), messages.end());
  first->buffer = packed;
  first->bytes = bytes;
  return packed;
}

void PlanMessages::add_step(const PlannedMessage &message, int peer, int tag, bool is_send) {
  messages::Transfer &transfer = steps_.emplace_back(Step{{}, is_send, message.turn}).transfer;
  transfer.buffer = message.buffer;
  transfer.bytes = message.bytes;
  transfer.peer = peer;
  transfer.tag = tag;
  transfer.context = messages::Context::plan;
  transfer.is_overwritten = is_send && message.call->is_in_place() && message.buffer == message.call->send;
}

void PlanMessages::start(bool is_unattended, bool may_spin) {
  is_unattended_ = is_unattended;
  laggard_ = COHORT_NO_RANK;
  awaits_stream_ = stream_ != nullptr && (stream_->handle != nullptr || user_of_pinned_ != gpu::none);
  awaits_stream_ ? dependencies_.set({*stream_, user_of_pinned_, gpu::none}) : launch(may_spin);
}

void PlanMessages::launch(bool may_spin) {
  if (!copies_.empty() || !packs_.empty()) {
    const timing::Packing timed;
    for (const Copy &copy : copies_) std::memcpy(copy.to, copy.from, copy.bytes);
    for (const Pack &pack : packs_) pack.places.pack(nullptr, pack.packed);
  }
  for (const std::unique_ptr<progress::Channel> &channel : channels_) channel->start();
  finished_ = 0;
  bool has_kept_moving = !may_spin;
  for (Step &step : steps_) {
    messages::Transfer &transfer = step.transfer;
    if (step.is_send &&
        endpoint_->send_at_once(transfer.peer, transfer.context, transfer.tag, transfer.buffer, transfer.bytes))
      continue;
    if (!step.is_send && may_spin) {
      // The sends have gone, so this overlaps with the wait.
      if (!std::exchange(has_kept_moving, true)) endpoint_->keep_moving();
      messages::Envelope wanted{transfer.peer, transfer.tag, transfer.context, transfer.bytes};
      if (endpoint_->receive_at_once(wanted, transfer.buffer)) continue;
    }
    may_spin = false;
    transfer.is_unattended = is_unattended_;
    step.is_send ? endpoint_->port().send(transfer) : endpoint_->port().recv(transfer);
  }
  if (!has_kept_moving) endpoint_->keep_moving();
}

bool PlanMessages::advance() {
  if (awaits_stream_) [[unlikely]] {
    if (!dependencies_.is_open()) return false;
    awaits_stream_ = false;
    launch(false);
  }
  int laggard = COHORT_NO_RANK;
  for (const std::unique_ptr<progress::Channel> &channel : channels_) {
    if (!channel->advance(0)) laggard = channel->peer();
  }
  while (finished_ < steps_.size() && !steps_[finished_].transfer.is_pending()) ++finished_;
  if (finished_ < steps_.size()) laggard = steps_[finished_].transfer.peer;
  if (laggard != COHORT_NO_RANK) {
    laggard_ = laggard;
    return false;
  }
  for (const Pack &pack : unpacks_) {
    const timing::Packing timed;
    pack.places.unpack(nullptr, pack.packed);
  }
  for (const Envelope &envelope : envelopes_) *envelope.place = envelope.value;
  return true;
}

void PlanMessages::abandon() noexcept {
  bool released = true;
  for (; finished_ < steps_.size(); ++finished_)
    released = endpoint_->port().abandon(steps_[finished_].transfer) && released;
  if (released) return;
  snapshots_.quarantine();
  for (Scratch &packed : packed_) packed.quarantine();
}

}  // namespace cohort::batch
