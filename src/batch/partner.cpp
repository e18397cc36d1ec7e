#include "batch/partner.hpp"

#include <algorithm>

#include "bootstrap/agree.hpp"
#include "support/log.hpp"

namespace cohort::batch {
namespace {

// Words that this rank and one partner swap. Their memory comes before the swap, which then can't fail on one side.
struct Letters {
  Partner *partner;
  std::vector<uint64_t> out, in;
  cohort_transfer_t sending{}, receiving{};
};

progress::Task swap_letters(progress::Link &link, std::span<Letters> all) {
  const auto abandon = [&](std::span<Letters> *pending) {
    for (Letters &letters : *pending) {
      link.abandon(letters.receiving);
      link.abandon(letters.sending);
    }
  };
  const auto transfer = [](std::vector<uint64_t> &words, int peer) {
    return internal_transfer({words.data(), words.size() * sizeof(uint64_t)}, peer, progress::introduction_tag);
  };
  for (Letters &letters : all) letters.sending.state = letters.receiving.state = COHORT_TRANSFER_DONE;
  const std::unique_ptr<std::span<Letters>, decltype(abandon)> running(&all, abandon);
  for (Letters &letters : all) {
    link.recv(letters.receiving = transfer(letters.in, letters.partner->rank));
    link.send(letters.sending = transfer(letters.out, letters.partner->rank));
  }
  // A transport may move a transfer only while it is being tested.
  co_await progress::until([&] {
    bool are_done = true;
    for (Letters &letters : all) {
      are_done = link.test(letters.receiving) && are_done;
      are_done = link.test(letters.sending) && are_done;
    }
    return are_done;
  });
}

void trade(group::Group &group, std::span<Letters> all) {
  try {
    progress::run_blocking(group.engine(), progress::Engine::Kind::message, swap_letters(group.message_link(), all));
  } catch (...) {
    throw Error(group.engine().break_with(current_error()));
  }
}

// The plan's tag, the size of each send, and the reach of each send and receive.
std::vector<uint64_t> first_letter(const Partner &partner, int own_tag) {
  std::vector<uint64_t> letter{static_cast<uint64_t>(own_tag)};
  for (const PlannedMessage &send : partner.sends) letter.push_back(send.bytes);
  for (const PlannedMessage &send : partner.sends) letter.push_back(send.reach);
  for (const PlannedMessage &receive : partner.receives) letter.push_back(receive.reach);
  return letter;
}

void read_first_letter(Partner &partner, std::span<const uint64_t> letter, int own_rank) {
  partner.tag = static_cast<int>(letter[0]);
  const uint64_t *reach = letter.data() + 1 + partner.receives.size();
  for (std::vector<PlannedMessage> *messages : {&partner.receives, &partner.sends}) {
    for (PlannedMessage &message : *messages) {
      if (*reach++ != message.reach) message.reach = PlannedMessage::link_only;
    }
  }
  for (size_t i = 0; i < partner.receives.size(); ++i) {
    const messages::SendRecv &exchange = *partner.receives[i].call;
    const size_t bytes = letter[i + 1];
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

// A letter's first word says whether its writer still has the channel, and the rest is its card.
void open_channels(group::Group &group, const cohort_transport_t &transport, std::span<Letters> all) {
  for (int step = 0; step < transport.channel_steps; ++step) {
    for (Letters &letters : all) {
      Partner &partner = *letters.partner;
      try {
        if (step == 0) {
          partner.channel =
              std::make_unique<progress::Channel>(transport, group.rank(), partner.rank, on_host(partner.sends),
                                                  on_host(partner.receives), static_cast<int>(all.size()));
        }
        if (partner.channel != nullptr) partner.channel->connect(step, letters.in.data() + 1, letters.out.data() + 1);
      } catch (const Error &error) {
        partner.channel.reset();
        warn_once("channel", true, concat("some of a plan's messages go over MPI, which is slower: ", error.what()));
      } catch (const std::bad_alloc &) {
        partner.channel.reset();
      }
      letters.out[0] = partner.channel != nullptr ? 1 : 0;
    }
    trade(group, all);
    for (Letters &letters : all) {
      if (letters.in[0] == 0) letters.partner->channel.reset();
    }
  }
}

}  // namespace

cohort_transfer_t internal_transfer(const cohort_message_t &message, int peer, int tag) {
  cohort_transfer_t transfer{};
  transfer.buffer = message.buffer;
  transfer.bytes = transfer.message_bytes = message.bytes;
  transfer.peer = peer;
  transfer.tag = tag;
  transfer.lane = COHORT_LANE_COLLECTIVE;
  transfer.memory = COHORT_MEMORY_HOST;
  return transfer;
}

void introduce(group::Group &group, std::span<Partner> partners, int own_tag) {
  const auto transport = std::ranges::find_if(group.transports(), progress::Channel::is_offered_by);
  const auto node_of = [&](int rank) { return group.peer_table()[static_cast<size_t>(rank)].placement.node; };
  const auto is_in_reach = [&](int rank) {
    return transport != group.transports().end() && rank != group.rank() &&
           (((*transport)->flags & COHORT_TRANSPORT_ONE_NODE) == 0 || node_of(rank) == node_of(group.rank()));
  };

  std::vector<Letters> first;
  bootstrap::together(group.communicators(), [&] {
    for (Partner &partner : partners) {
      first.push_back({&partner, first_letter(partner, own_tag),
                       std::vector<uint64_t>(1 + 2 * partner.receives.size() + partner.sends.size())});
    }
  });
  trade(group, first);
  std::vector<Letters> cards;
  bootstrap::together(group.communicators(), [&] {
    for (const Letters &letters : first) {
      Partner &partner = *letters.partner;
      read_first_letter(partner, letters.in, group.rank());
      const bool has_use =
          std::ranges::any_of(partner.sends, is_on_host) || std::ranges::any_of(partner.receives, is_on_host);
      if (!has_use || !is_in_reach(partner.rank)) continue;
      const std::vector<uint64_t> blank(2 + (*transport)->channel_card_size / sizeof(uint64_t));
      cards.push_back({&partner, blank, blank});
    }
  });
  if (!cards.empty()) open_channels(group, **transport, cards);
}

}  // namespace cohort::batch
