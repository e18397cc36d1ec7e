// What a rank finds out about those that hold up its wait, and the words for it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "bootstrap/peer_table.hpp"
#include "bootstrap/roll_call.hpp"
#include "progress/engine.hpp"
#include "progress/wait.hpp"

namespace cohort::bootstrap {

struct Finding {
  std::string text;
  int stuck_rank = COHORT_NO_RANK;  // one that holds the wait up, and has itself been waiting for long
  bool is_certain = false;          // that the wait can't end before that rank's does
};

// A rank's answer to one that waits for its message.
struct Testimony {
  RollCall::Stance stance = RollCall::Stance::silent;
  bool holds_message = false;   // the asker's, unmatched
  bool waits_likewise = false;  // in a plan or an exchange of the same group, as the asker does
};

struct Inquiry {
  // These three tell which it is.
  double awaited_since;
  double seconds;
  uint32_t number;

  uint32_t serial;
  double ends;
  uint64_t sequence;  // of a collective, or else 0 and the rest
  progress::MessageNote message{};
  int peer = COHORT_NO_RANK;
  Testimony testimony{};
  std::string peers_wait{};  // NOLINT(readability-redundant-member-init): without it GCC warns of a missing initializer
};

// The collective that holds the request up, which may be an earlier one; or 0 if it waits for a message.
uint64_t awaited_sequence(const progress::Request &request);
// Leaves out the half of a sendrecv that it isn't waiting for.
progress::MessageNote awaited_message(const progress::Request &request);

// "has waited 120 s for ".
std::string describe_length(const progress::Wait &wait, double waited);
// Of a pending request: `call 3 on group "world", barrier` or `recv(from rank 1, tag 7) on group "world"`.
std::string describe_wait(const progress::Request &request);

// `finalized` lists ranks, in order.
Finding conclude_roll_call(progress::Engine &engine, const PeerTable &peers, uint64_t sequence,
                           const RollCall::Findings &findings, std::span<const int> finalized);
Finding conclude_query(progress::Engine &engine, const PeerTable &peers, const Inquiry &inquiry);

}  // namespace cohort::bootstrap
