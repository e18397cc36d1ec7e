// One send or receive, from its start until it ends.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cohort_transport.h"
#include "support/intrusive_list.hpp"

namespace cohort::messages {

// A message meets only receives of its own context.
enum class Context : uint8_t {
  user,      // cohort_send and cohort_recv. Only this one has wildcards.
  schedule,  // the steps of a collective
  plan,      // messages whose two ends have agreed on their sizes, so that they need no envelope between nodes
  exchange,  // a pattern's messages, which may come in chunks
};

// What a message is matched by, and its size.
struct Envelope {
  int source;  // in the group
  int tag;
  Context context;
  size_t bytes;
  uint64_t signature = 0;  // only in an exchange, whose receiver compares it with its own
};

// The one bit of a signature in which the two ends may differ.
inline constexpr uint64_t sender_is_unattended = 1;
constexpr bool signatures_agree(uint64_t a, uint64_t b) { return ((a ^ b) & ~sender_is_unattended) == 0; }

// Takes an exchange's message. That comes as chunks, which are read where they lie, and then perhaps as one rest, which
// needs a buffer. What a sink throws breaks the group.
class Sink {
 public:
  // Says whether it now has all of the message.
  virtual bool take_chunk(const Envelope &chunk, const std::byte *data) = 0;
  virtual void *buffer_for_rest(const Envelope &rest) = 0;
  // The sender has written the rest to the end of an unattended receive's buffer, ahead of any chunks. Says the same.
  virtual bool note_written_rest(size_t bytes) noexcept = 0;

  // Its rank has chunks to send back. A poll then takes only one, or the sender would be left with nothing to unpack.
  bool takes_turns = false;

 protected:
  ~Sink() = default;
};

constexpr bool takes(int from, int tag, int source, int message_tag) {
  return (from == source || from == COHORT_ANY_RANK) && (tag == message_tag || tag == COHORT_ANY_TAG);
}

struct Transfer;

// Whichever part of the library a pending transfer is with.
class Holder {
 public:
  // Forgets the transfer. Says whether its buffer is sure not to be touched again.
  virtual bool abandon(Transfer &transfer) noexcept = 0;

 protected:
  ~Holder() = default;
};

// It stays in place while it is pending. Its list node is in the matcher while it waits for its message, and in its
// completion list once it has ended.
struct Transfer : ListNode {
  static constexpr uint32_t unpublished = UINT32_MAX;

  void *buffer = nullptr;
  size_t bytes = 0;
  int peer = COHORT_NO_RANK;      // a matched receive has the sender here,
  int tag = 0;                    // and the message's tag here
  int device = COHORT_NO_DEVICE;  // that holds the buffer
  Context context = Context::user;
  // The program may leave Cohort while it is pending, as with a request. A sender can then fill such a receive by
  // itself.
  bool is_unattended = false;
  bool is_overwritten = false;                     // a send whose buffer the next receive writes
  IntrusiveList<Transfer> *completions = nullptr;  // gets it when it ends, unless NULL
  void *owner = nullptr;                           // for the reader of that list
  uint64_t signature = 0;                          // as in an envelope
  Sink *sink = nullptr;  // of every receive in an exchange. It stays posted until all of its message has come.

  cohort_transfer_state_t state = COHORT_TRANSFER_DONE;
  size_t message_bytes = 0;  // of a matched receive. What exceeds `bytes` is dropped.

  // The holder's.
  Holder *holder = nullptr;
  void *place = nullptr;
  uint64_t order = 0;
  uint32_t published_as = unpublished;  // its entry in the table that the node's senders can read

  bool is_pending() const { return state == COHORT_TRANSFER_PENDING; }

  void give_to(Holder &new_holder, void *new_place = nullptr) noexcept {
    state = COHORT_TRANSFER_PENDING;
    holder = &new_holder;
    place = new_place;
  }

  void complete(cohort_transfer_state_t outcome = COHORT_TRANSFER_DONE) noexcept {
    state = outcome;
    holder = nullptr;
    if (completions != nullptr) completions->push_back(*this);
  }
};

}  // namespace cohort::messages
