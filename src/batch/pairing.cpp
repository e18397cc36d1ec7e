#include "batch/pairing.hpp"

#include <algorithm>
#include <array>

#include "bootstrap/agree.hpp"
#include "support/hash.hpp"

namespace cohort::batch {
namespace {

// A message's sender, receiver and tag.
using MessageKey = std::array<uint32_t, 3>;

template <class Visit>
void for_each_message(std::span<const messages::SendRecv> messages, int rank, Visit visit) {
  const auto key = [](auto... numbers) { return MessageKey{static_cast<uint32_t>(numbers)...}; };
  for (const messages::SendRecv &exchange : messages) {
    if (exchange.sends()) visit(key(rank, exchange.to, exchange.tag), true);
    if (exchange.receives()) visit(key(exchange.from, rank, exchange.tag), false);
  }
}

// The weights of a send and its receive cancel in a sum over all ranks, and no others are likely to.
uint64_t weight(const MessageKey &key, bool is_send) { return is_send ? digest_of(key) : -digest_of(key); }

// Finds the key of a message that has no partner, with one allreduce for each hexadecimal digit.
MessageKey find_unbalanced(bootstrap::Communicators &comms, std::span<const messages::SendRecv> messages) {
  MessageKey found{};
  for (size_t field = 0; field < found.size(); ++field) {
    for (int shift = 28; shift >= 0; shift -= 4) {
      std::array<uint64_t, 16> balances{};
      for_each_message(messages, comms.rank(), [&](const MessageKey &key, bool is_send) {
        const bool is_candidate = std::equal(found.begin(), found.begin() + field, key.begin()) &&
                                  (key[field] ^ found[field]) >> shift >> 4 == 0;
        if (is_candidate) balances[key[field] >> shift & 15] += weight(key, is_send);
      });
      comms.sum(balances).wait();
      const auto digit = std::ranges::find_if(balances, [](uint64_t sum) { return sum != 0; }) - balances.begin();
      found[field] |= static_cast<uint32_t>(digit) << shift;
    }
  }
  return found;
}

}  // namespace

void refuse_wildcards(std::span<const messages::SendRecv> messages) {
  for (const messages::SendRecv &exchange : messages) {
    if (exchange.from == COHORT_ANY_RANK || (exchange.receives() && exchange.tag == COHORT_ANY_TAG)) {
      fail(COHORT_ERR_ARGUMENT, "a plan's messages pair up when it is made, so a receive must name its source and tag");
    }
  }
}

void require_same_collectives(group::Group &group, const cohort_signature_t &signature) {
  bootstrap::Communicators &comms = group.communicators();
  if (bootstrap::agree(comms, std::nullopt, static_cast<int64_t>(signature.count)).are_equal()) return;
  std::vector<cohort_signature_t> signatures;
  bootstrap::agree(comms, [&] { signatures.assign(static_cast<size_t>(comms.size()), signature); });
  comms.allgather(signatures.data(), sizeof signature).wait();
  const Error mismatch(COHORT_ERR_MISMATCH, progress::describe_mismatch(group.engine().label(), signatures));
  throw Error(group.engine().break_with(mismatch));
}

void require_partners(bootstrap::Communicators &comms, std::span<const messages::SendRecv> messages) {
  uint64_t balance = 0;
  for_each_message(messages, comms.rank(),
                   [&](const MessageKey &key, bool is_send) { balance += weight(key, is_send); });
  comms.sum({&balance, 1}).wait();
  if (balance == 0) return;

  const MessageKey odd = find_unbalanced(comms, messages);
  std::array<uint64_t, 2> counts{};
  for_each_message(messages, comms.rank(), [&](const MessageKey &key, bool is_send) {
    if (key == odd) ++counts[is_send ? 0 : 1];
  });
  comms.sum(counts).wait();
  fail(COHORT_ERR_ARGUMENT, "a message has no partner in the plan: with tag ", odd[2], ", rank ", odd[0], " sends ",
       counts[0], " to rank ", odd[1], ", which receives ", counts[1]);
}

}  // namespace cohort::batch
