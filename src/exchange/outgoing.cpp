#include "exchange/outgoing.hpp"

#include "progress/waiting.hpp"

namespace cohort::exchange {

using Sender = Incoming::Sender;

void Outgoing::prepare(const Leg &leg, messages::Router &router, bool is_unattended, bool is_read_first) {
  router_ = &router;
  leg_ = &leg;
  cursor_ = MessageCursor(leg.out);
  ring_ = router.chunks_to(leg.rank);
  stalls_ = 0;
  is_unattended_ = is_unattended;
  is_read_first_ = is_read_first;
  is_packed_ = false;
  addressing_.address(transfer_, leg);
  if (is_unattended) transfer_.signature |= messages::sender_is_unattended;
}

bool Outgoing::advance(Sender partner) {
  const size_t bytes = ring_ ? cursor_.chunk_of(ring_.largest()) : 0;
  if (!ring_ || (bytes == 0 && cursor_.bytes_left() != 0)) return send_rest();
  // The budget is for messages that have no receive. A partner that has been heard has posted its receive, and to be
  // heard, a rank that waits may send one chunk beyond it.
  const bool minds_budget = partner == Sender::unheard && (is_unattended_ || cursor_.position() != 0);
  if (send_chunk(bytes, minds_budget)) return true;
  if (is_unattended_) return send_rest();
  if (ring_.is_drained() && bytes > ring_.largest_unpooled()) {
    const size_t fewer = cursor_.chunk_of(ring_.largest_unpooled());
    if (fewer == 0) return send_rest();
    // A buffer comes back before the count that says so.
    if (send_chunk(bytes, minds_budget) || send_chunk(fewer, minds_budget)) return true;
  }
  return partner == Sender::is_unattended && stalls_++ >= progress::patience() / 2 && send_rest();
}

inline bool Outgoing::send_chunk(size_t bytes, bool minds_budget) {
  std::byte *const chunk = ring_.claim(bytes, minds_budget);
  if (chunk == nullptr) return false;
  cursor_.pack(chunk, bytes);
  ring_.publish(transfer_.tag, transfer_.signature, bytes);
  stalls_ = 0;
  is_packed_ = cursor_.bytes_left() == 0;
  return true;
}

bool Outgoing::send_rest() {
  const size_t bytes = transfer_.bytes = cursor_.bytes_left();
  const Part &part = leg_->out.parts[0];
  if (leg_->out.is_one_run() && !is_read_first_) {
    transfer_.buffer = part.start_in(part.field->from) + cursor_.position();
  } else {
    std::byte *const packed = memory_.reserve(bytes);
    cursor_.pack(packed, bytes);
    transfer_.buffer = packed;
  }
  is_packed_ = true;
  if (bytes != 0 || transfer_.context == messages::Context::exchange) router_->send(transfer_);
  return true;
}

void Outgoing::abandon(messages::Router &router) noexcept {
  if (!router.abandon(transfer_)) memory_.quarantine();
}

}  // namespace cohort::exchange
