// A group's last calls, for the report when it breaks.
#pragma once

#include <array>
#include <string>

#include "cohort_transport.h"

namespace cohort::progress {

// A send, a receive, or both; or a probe.
struct MessageNote {
  static constexpr int plan_tag = COHORT_ANY_TAG - 1;      // stands for all of a plan's messages
  static constexpr int exchange_tag = COHORT_ANY_TAG - 2;  // and for those of an exchange
  static constexpr int stream_tag = COHORT_ANY_TAG - 3;    // no message, but the work on a GPU's stream
  static constexpr int probes = COHORT_ANY_RANK;           // in place of `to`

  int to = COHORT_NO_RANK;
  int from = COHORT_NO_RANK;
  int tag = 0;

  bool is_planned() const { return tag == plan_tag || tag == exchange_tag; }
};

// "send(to rank 1, tag 7)".
std::string describe(const MessageNote &message);

class History {
 public:
  // Taken before a collective's arguments are looked at, so that a refused call uses one up.
  uint64_t next_sequence() { return ++sequence_; }
  uint64_t sequence() const { return sequence_; }
  uint64_t calls() const { return sequence_ + message_count_; }

  void note(const cohort_signature_t &signature) { collectives_[signature.sequence % length] = signature; }
  void note(const MessageNote &message) { messages_[message_count_++ % length] = {message, sequence_}; }

  // NULL if that call was refused, or is too long ago.
  const cohort_signature_t *find(uint64_t sequence) const;

  // One line, oldest first.
  std::string text() const;

 private:
  static constexpr uint64_t length = 8;
  struct Message {
    MessageNote note;
    uint64_t after;  // the collective before it
  };

  uint64_t sequence_ = 0;
  uint64_t message_count_ = 0;
  std::array<cohort_signature_t, length> collectives_{};
  std::array<Message, length> messages_{};
};

}  // namespace cohort::progress
