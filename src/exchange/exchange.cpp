#include "exchange/exchange.hpp"

#include <algorithm>
#include <utility>

namespace cohort::exchange {
namespace {

// The rank's own items fill the time in which no chunk can move, and mustn't keep a partner waiting for long.
constexpr size_t own_bytes_at_a_time = size_t{32} << 10;

}  // namespace

std::span<const Field> Exchange::keep(std::span<const Field> fields) {
  kept_fields_.assign(fields.begin(), fields.end());
  for (const Field &field : fields) kept_graphs_.push_back(field.graph->shared_from_this());
  return kept_fields_;
}

void Exchange::start(std::span<const Field> fields, bool is_unattended) {
  itinerary_.make(fields);
  const std::span<const Leg> legs = itinerary_.legs();
  while (peers_.size() < legs.size()) peers_.push_back(std::make_unique<Peer>(addressing_));
  packing_.clear();
  count_ = legs.size();
  first_unfinished_ = 0;
  laggard_ = COHORT_NO_RANK;
  self_ = nobody;
  const bool takes_turns = itinerary_.may_overwrite() || (itinerary_.is_ordered() && count_ > 1);
  turn_ = takes_turns ? 0 : count_;

  // The link gets its receives before any send. In shared memory a message can wait in the ring, so there the sends
  // come first.
  bool leaves_node = false;
  for (size_t i = 0; i < count_; ++i) {
    const Leg &leg = legs[i];
    if (leg.rank == addressing_.rank()) continue;
    Peer &peer = *peers_[i];
    peer.in.prepare(leg, !takes_turns);
    peer.out.prepare(leg, router_, is_unattended, itinerary_.may_overwrite());
    if (peer.out.is_within_node()) continue;
    peer.in.post(router_, is_unattended, received_);
    leaves_node = true;
  }
  if (leaves_node) start_sends(false, is_unattended);
  start_sends(true, is_unattended);
  for (size_t i = 0; i < count_; ++i) {
    if (legs[i].rank == addressing_.rank()) {
      start_self(legs[i], i);
    } else if (peers_[i]->out.is_within_node()) {
      peers_[i]->in.post(router_, is_unattended, received_);
    }
  }
}

// Each rank begins with the one after itself, so that they don't all send to one at a time.
void Exchange::start_sends(bool within_node, bool is_unattended) {
  const std::span<const Leg> legs = itinerary_.legs();
  const auto first =
      static_cast<size_t>(std::ranges::upper_bound(legs, addressing_.rank(), {}, &Leg::rank) - legs.begin());
  for (size_t step = first; step < first + count_; ++step) {
    const size_t i = step < count_ ? step : step - count_;
    Peer &peer = *peers_[i];
    if (legs[i].rank == addressing_.rank() || peer.out.is_within_node() != within_node) continue;
    do {
      peer.out.advance(Incoming::Sender::unheard);
    } while (is_unattended && !peer.out.is_packed());
    peer.in.takes_turns = !peer.out.is_packed();
    if (!peer.out.is_packed()) packing_.push_back(&peer);
  }
}

void Exchange::start_self(const Leg &leg, size_t index) {
  if (itinerary_.may_overwrite()) {
    peers_[index]->in.prepare(leg, false);
    return peers_[index]->in.take_snapshot();
  }
  self_ = index;
  own_source_ = MessageCursor(leg.out);
  own_target_ = MessageCursor(leg.in);
}

bool Exchange::advance() {
  bool moved = !packing_.empty() && send_chunks();
  moved = conclude_receives() || moved;
  if (turn_ != count_) moved = pass_turn() || moved;
  moved = moved || copy_to_self();
  while (!is_done() && has_stored(first_unfinished_) && peers_[first_unfinished_]->out.is_done()) ++first_unfinished_;
  if (!is_done()) laggard_ = itinerary_.legs()[first_unfinished_].rank;
  return moved;
}

bool Exchange::send_chunks() {
  bool moved = false;
  std::erase_if(packing_, [&](Peer *peer) {
    moved = peer->out.advance(peer->in.sender()) || moved;
    peer->in.takes_turns = !peer->out.is_packed();
    return peer->out.is_packed();
  });
  return moved;
}

bool Exchange::conclude_receives() {
  const bool has_any = !received_.is_empty();
  while (const messages::Transfer *transfer = received_.pop_front())
    static_cast<Incoming *>(transfer->owner)->conclude();
  return has_any;
}

bool Exchange::pass_turn() {
  if (itinerary_.may_overwrite() && !packing_.empty()) return false;
  const size_t before = turn_;
  for (; turn_ != count_ && (turn_ == 0 || !itinerary_.is_ordered() || has_stored(turn_ - 1)); ++turn_) {
    if (turn_ != self_) peers_[turn_]->in.allow();
  }
  return turn_ != before;
}

bool Exchange::copy_to_self() {
  if (self_ >= turn_ || own_target_.bytes_left() == 0) return false;
  for (const size_t end = own_target_.position() + std::min(own_target_.bytes_left(), own_bytes_at_a_time);
       own_target_.position() < end;)
    own_target_.copy(own_source_, end - own_target_.position());
  return true;
}

void Exchange::release() noexcept {
  for (; !is_done(); ++first_unfinished_) {
    peers_[first_unfinished_]->in.abandon(router_);
    peers_[first_unfinished_]->out.abandon(router_);
  }
  for (size_t i = 0; i < count_; ++i) {
    Peer &peer = *peers_[i];
    const size_t bytes = peer.in.kept_bytes() + peer.out.kept_bytes();
    kept_bytes_ += bytes - std::exchange(peer.kept_bytes, bytes);
  }
  if (itinerary_.bypasses_caches()) finish_copies();
  kept_graphs_.clear();
}

}  // namespace cohort::exchange
