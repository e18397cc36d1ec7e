// Packs one of an exchange's messages from host memory, and sends it.
#pragma once

#include "exchange/incoming.hpp"

namespace cohort::exchange {

// Within a node it packs chunk after chunk straight into the ring, which needs both ranks once the ring is full. So
// where either of them may leave Cohort, it packs all the rest into a buffer, and sends that as an ordinary message.
// Between nodes all of the message is such a rest.
class Outgoing {
 public:
  explicit Outgoing(const Addressing &addressing) : addressing_(addressing) {}

  // `is_read_first` is for an exchange that overwrites what it sends.
  void prepare(const Leg &leg, messages::Router &router, bool is_unattended, bool is_read_first);
  // Sends the next chunk, or the rest. Says whether it could. `partner` is from the message that comes the other way.
  bool advance(Incoming::Sender partner);

  bool is_within_node() const { return static_cast<bool>(ring_); }
  // Whether the program's memory is no longer read, unless it is the rest's buffer.
  bool is_packed() const { return is_packed_; }
  bool is_done() const { return is_packed_ && !transfer_.is_pending(); }

  void abandon(messages::Router &router) noexcept;
  size_t kept_bytes() const { return memory_.capacity(); }

 private:
  bool send_chunk(size_t bytes, bool minds_budget);
  bool send_rest();

  const Addressing &addressing_;
  messages::Router *router_ = nullptr;
  const Leg *leg_ = nullptr;
  MessageCursor cursor_;
  messages::ChunkWriter ring_;
  unsigned stalls_ = 0;
  bool is_unattended_ = false;
  bool is_read_first_ = false;
  bool is_packed_ = true;
  messages::Transfer transfer_;
  Scratch memory_;
};

}  // namespace cohort::exchange
