#include "batch/partner.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"
#include "bootstrap/handshake.hpp"
#include "support/log.hpp"

namespace cohort::batch {
namespace {

using bootstrap::ControlChannel;

// What this rank and one partner tell each other. The memory is taken first, so that the swap can't fail on one side.
struct Swap {
  int rank;
  std::span<const std::byte> out;
  std::span<std::byte> in;
};

progress::Task run_swaps(ControlChannel &control, std::span<Swap> swaps) {
  for (const Swap &swap : swaps) control.send(swap.rank, ControlChannel::plan_set_up, swap.out);
  for (Swap &swap : swaps) {
    co_await progress::until(
        [&] { return control.receive(swap.rank, ControlChannel::plan_set_up, swap.in).has_value(); });
  }
  co_await progress::until([&] { return control.flush(); });
}

// As a request of the group, so that its timeout holds.
void swap_with_partners(group::Group &group, std::span<Swap> swaps) {
  try {
    progress::run_blocking(group.engine(), progress::Engine::Kind::message,
                           run_swaps(group.communicators().control(), swaps));
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));
  }
}

// The plan's tag, the size of each send, and the reach of each send and receive.
std::vector<uint64_t> description_for(const Partner &partner, int own_tag) {
  std::vector<uint64_t> words{static_cast<uint64_t>(own_tag)};
  for (const PlannedMessage &send : partner.sends) words.push_back(send.bytes);
  for (const PlannedMessage &send : partner.sends) words.push_back(send.reach);
  for (const PlannedMessage &receive : partner.receives) words.push_back(receive.reach);
  return words;
}

void read_description(Partner &partner, std::span<const uint64_t> words, int own_rank) {
  partner.tag = static_cast<int>(words[0]);
  const uint64_t *reach = words.data() + 1 + partner.receives.size();
  for (std::vector<PlannedMessage> *messages : {&partner.receives, &partner.sends}) {
    for (PlannedMessage &message : *messages) {
      if (*reach++ != message.reach) message.reach = PlannedMessage::link_only;
    }
  }
  for (size_t i = 0; i < partner.receives.size(); ++i) {
    const messages::SendRecv &exchange = *partner.receives[i].call;
    const size_t bytes = words[i + 1];
    if (bytes > exchange.recv_bytes || bytes % exchange.element_size != 0) {
      fail(COHORT_ERR_TRUNCATED, "rank ", partner.rank, " sends ", bytes, " bytes with tag ", exchange.tag,
           ", but rank ", own_rank, " receives up to ", exchange.recv_bytes / exchange.element_size,
           " whole elements of ", exchange.element_size, " bytes");
    }
    partner.receives[i].bytes = bytes;
  }
}

bool is_on_host(const PlannedMessage &message) { return message.reach == PlannedMessage::host; }

std::vector<cohort_message_t> on_host(std::span<const PlannedMessage> messages) {
  std::vector<cohort_message_t> some;
  std::ranges::copy_if(messages, std::back_inserter(some), is_on_host);
  return some;
}

// Connects a channel to each of some partners. Records 2i and 2i + 1 are this rank's and partner i's.
class ChannelHandshake final : public bootstrap::Handshake {
 public:
  ChannelHandshake(group::Group &group, const cohort_transport_t &transport, std::vector<Partner *> partners)
      : Handshake(transport.channel_steps, transport.channel_card_size, 2 * partners.size()),
        group_(group),
        partners_(std::move(partners)) {
    for (Partner *partner : partners_) {
      const size_t own = 2 * swaps_.size();
      swaps_.push_back({partner->rank, std::as_bytes(record(own)), std::as_writable_bytes(record(own + 1))});
      // The partner comes first among the members, so the cards begin with its card.
      add_end(own, {own + 1, own}, [this, &transport, partner](int step, const void *cards, void *card) {
        if (step == 0) {
          partner->channel =
              std::make_unique<progress::Channel>(transport, group_.rank(), partner->rank, on_host(partner->sends),
                                                  on_host(partner->receives), static_cast<int>(partners_.size()));
        }
        if (step < transport.channel_steps) partner->channel->connect(step, cards, card);
        return true;
      });
    }
  }

  void run() {
    progress::wait_until([this] { return poll(); });
    for (size_t end = 0; end < partners_.size(); ++end) {
      if (!has_connected(end)) partners_[end]->channel.reset();
      if (failure_of(end) && failure_of(end)->result() != COHORT_ERR_MEMORY) {
        warn_once(
            "channel", true,
            concat("some of a plan's messages do without their channel, which is slower: ", failure_of(end)->what()));
      }
    }
  }

 private:
  Exchange exchange(bool /*starts*/, bool /*is_repeat*/) override {
    swap_with_partners(group_, swaps_);
    return Exchange::ended;
  }

  group::Group &group_;
  std::vector<Partner *> partners_;
  std::vector<Swap> swaps_;
};

}  // namespace

void introduce(group::Group &group, std::span<Partner> partners, int own_tag) {
  const auto transport = std::ranges::find_if(group.transports(), progress::Channel::is_offered_by);
  const auto node_of = [&](int rank) { return group.peer_table().node_of(rank); };
  const auto is_in_reach = [&](int rank) {
    return transport != group.transports().end() && rank != group.rank() &&
           (((*transport)->flags & COHORT_TRANSPORT_ONE_NODE) == 0 || node_of(rank) == node_of(group.rank()));
  };

  std::vector<std::vector<uint64_t>> told, heard;
  std::vector<Swap> swaps;
  bootstrap::agree(group.communicators(), [&] {
    told.resize(partners.size());
    heard.resize(partners.size());
    for (size_t i = 0; i < partners.size(); ++i) {
      const Partner &partner = partners[i];
      told[i] = description_for(partner, own_tag);
      heard[i].resize(1 + 2 * partner.receives.size() + partner.sends.size());
      swaps.push_back({partner.rank, std::as_bytes(std::span(told[i])), std::as_writable_bytes(std::span(heard[i]))});
    }
  });
  swap_with_partners(group, swaps);

  std::optional<ChannelHandshake> channels;
  bootstrap::agree(group.communicators(), [&] {
    std::vector<Partner *> in_reach;
    for (size_t i = 0; i < partners.size(); ++i) {
      Partner &partner = partners[i];
      read_description(partner, heard[i], group.rank());
      const bool has_use =
          std::ranges::any_of(partner.sends, is_on_host) || std::ranges::any_of(partner.receives, is_on_host);
      if (has_use && is_in_reach(partner.rank)) in_reach.push_back(&partner);
    }
    if (!in_reach.empty()) channels.emplace(group, **transport, std::move(in_reach));
  });
  if (channels) channels->run();
}

}  // namespace cohort::batch
