#include "batch/plan_messages.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "batch/gpu_batch.hpp"
#include "bootstrap/agree.hpp"
#include "collectives/gpu/runner.hpp"

namespace cohort::batch {
namespace {

bool is_in_place(const messages::SendRecv &exchange) {
  return exchange.receives() && exchange.send == exchange.recv && exchange.send_bytes != 0;
}

PlannedMessage::Reach reach_of(const void *buffer, const messages::SendRecv &exchange, group::Group &group,
                               const DeviceBatch *devices) {
  if (devices == nullptr) return PlannedMessage::host;
  const cohort_location_t location = gpu::locate(buffer);
  if (location.device == gpu::none) return PlannedMessage::host;
  const bool is_near = location.device == group.devices()->route().device() || location.kind == COHORT_LOCATION_MANAGED;
  return devices->uses_nccl() && is_near && !is_in_place(exchange) ? PlannedMessage::nccl : PlannedMessage::link_only;
}

}  // namespace

std::vector<Partner> PlanMessages::list(group::Group &group, std::span<const messages::SendRecv> messages,
                                        const DeviceBatch *devices) {
  const auto reach = [&](const void *buffer, const messages::SendRecv &exchange) {
    return reach_of(buffer, exchange, group, devices);
  };
  // On a device, the link makes the copy, if the receive directly follows the send.
  const auto needs_snapshot = [&](const messages::SendRecv &exchange) {
    return is_in_place(exchange) && reach(exchange.send, exchange) == PlannedMessage::host;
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
      notices_.push_back({call->envelope, messages::empty_envelope});
    }
  }
  std::vector<Partner> partners;
  for (auto &[rank, partner] : by_rank) partners.emplace_back(std::move(partner)).rank = rank;
  return partners;
}

void PlanMessages::connect(group::Group &group, std::span<const messages::SendRecv> messages, int own_tag,
                           DeviceBatch *devices) {
  link_ = &group.message_link();
  std::vector<Partner> partners;
  bootstrap::agree(group.communicators(), [&] { partners = list(group, messages, devices); });
  introduce(group, partners, own_tag);
  bootstrap::agree(group.communicators(), [&] {
    for (Partner &partner : partners) route(partner, group.rank(), own_tag, devices);
  });
  std::ranges::sort(steps_, {}, &Step::turn);
  for (Step &step : steps_) step.transfer.state = COHORT_TRANSFER_DONE;
  if (group.settings().memory == COHORT_MEMORY_DEVICE && leaves_nccl())
    stream_ = &group.devices()->route().given_stream();
}

void PlanMessages::route(Partner &partner, int own_rank, int own_tag, DeviceBatch *devices) {
  const auto add = [&](const PlannedMessage &message, bool is_sent) {
    if (message.reach == PlannedMessage::nccl) {
      devices->add_message(message, partner.rank, is_sent);
    } else if (message.reach == PlannedMessage::link_only || (partner.channel == nullptr && partner.rank != own_rank)) {
      steps_.push_back(
          {internal_transfer(message, partner.rank, is_sent ? partner.tag : own_tag), is_sent, message.turn});
    }
  };
  for (const PlannedMessage &message : partner.sends) add(message, true);
  for (size_t i = 0; i < partner.receives.size(); ++i) {
    const PlannedMessage &message = partner.receives[i];
    const messages::SendRecv &call = *message.call;
    add(message, false);
    if (call.envelope != nullptr) {
      notices_.push_back({call.envelope, {partner.rank, call.tag, message.bytes / call.element_size}});
    }
    if (partner.rank == own_rank && message.reach == PlannedMessage::host && message.bytes != 0) {
      copies_.push_back({message.buffer, partner.sends[i].buffer, message.bytes});
    }
  }
  if (partner.channel != nullptr) channels_.push_back(std::move(partner.channel));
}

bool PlanMessages::start(unsigned patience) {
  awaits_stream_ = stream_ != nullptr && stream_->handle != nullptr;
  awaits_stream_ ? dependencies_.set({*stream_, gpu::none, gpu::none}) : launch();
  return advance(patience);
}

void PlanMessages::launch() {
  for (const Copy &copy : copies_) std::memcpy(copy.to, copy.from, copy.bytes);
  for (Step &step : steps_) {
    step.transfer = step.pattern;
    step.is_sent ? link_->send(step.transfer) : link_->recv(step.transfer);
  }
  for (const std::unique_ptr<progress::Channel> &channel : channels_) channel->start();
}

bool PlanMessages::advance(unsigned patience) {
  if (awaits_stream_) [[unlikely]] {
    if (!dependencies_.is_open()) return false;
    awaits_stream_ = false;
    launch();
  }
  // A lone channel can do the spinning itself, closer to the memory.
  const unsigned each = channels_.size() == 1 ? std::exchange(patience, 0) : 0;
  for (unsigned polls = 0;; polls += static_cast<unsigned>(channels_.size()) + 1) {
    laggard_ = COHORT_NO_RANK;
    for (const std::unique_ptr<progress::Channel> &channel : channels_) {
      if (!channel->advance(each)) laggard_ = channel->peer();
    }
    for (Step &step : steps_) {
      if (!link_->test(step.transfer)) laggard_ = step.pattern.peer;
    }
    if (laggard_ == COHORT_NO_RANK) break;
    if (polls >= patience) return false;
  }
  for (const Notice &notice : notices_) *notice.place = notice.envelope;
  return true;
}

void PlanMessages::abandon() noexcept {
  bool released = true;
  for (Step &step : steps_) {
    released = link_->abandon(step.transfer) && released;
    step.transfer.state = COHORT_TRANSFER_DONE;
  }
  if (!released) snapshots_.quarantine();
}

}  // namespace cohort::batch
