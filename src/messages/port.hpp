// What the senders and receivers of messages see of the means to carry them.
#pragma once

#include "messages/matching/transfer.hpp"

namespace cohort::messages {

// The router is one. In a group with GPUs another stands in front of it. A failure breaks the group, unless it is a
// refusal of a transfer that has not begun.
class Port {
 public:
  Port() = default;
  Port(const Port &) = delete;
  virtual ~Port() = default;

  // A transfer may end within these.
  virtual void send(Transfer &transfer) = 0;
  virtual void recv(Transfer &transfer) = 0;
  // Ends a receive that has met no message, and leaves any other alone.
  virtual void cancel(Transfer &receive) = 0;
  // Forgets a transfer, and takes it off its completion list. Says whether its buffer is safe to free.
  virtual bool abandon(Transfer &transfer) noexcept = 0;
  // Of the message that such a receive of the program's would take, or NULL. It lasts until the next call.
  virtual const Envelope *probe(int from, int tag) = 0;
  // Whether some receive of the program's waits for such a message.
  virtual bool has_receive_for(int source, int tag) const = 0;

  // Moves all transfers on, in a time that doesn't depend on how many are waiting. Says whether anything moved.
  virtual bool poll() = 0;
};

}  // namespace cohort::messages
