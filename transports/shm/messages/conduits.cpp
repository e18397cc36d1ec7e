#include "transports/shm/messages/conduits.hpp"

#include <algorithm>
#include <bit>

#include "transports/shm/attachment.hpp"
#include "transports/shm/copy.hpp"

namespace cohort::shm {

size_t Conduits::small_bytes(size_t ranks) {
  constexpr size_t budget = size_t{256} << 10;
  return std::clamp(std::bit_floor(budget / ranks / ring_length), line_bytes, size_t{4096});
}

size_t Conduits::region_bytes(size_t ranks) {
  const size_t per_peer = sizeof(Inlet) + ring_length * (sizeof(Note) + small_bytes(ranks));
  return round_up(ranks * per_peer + large_buffers * large_bytes, page_bytes());
}

Conduits::Conduits(std::byte *memory, int rank, int size)
    : memory_(memory), rank_(rank), peers_(static_cast<size_t>(size)) {
  const size_t ranks = peers_.size();
  region_bytes_ = region_bytes(ranks);
  small_bytes_ = small_bytes(ranks);
  notes_offset_ = ranks * sizeof(Inlet);
  small_offset_ = notes_offset_ + ranks * ring_length * sizeof(Note);
  large_offset_ = small_offset_ + ranks * ring_length * small_bytes_;
}

bool Conduits::has_taken(int receiver, uint64_t count) {
  Peer &to = peer(receiver);
  if (to.known_taken >= count) return true;
  const uint32_t unread = static_cast<uint32_t>(to.put) - inlet(receiver, rank_).taken.load(std::memory_order_acquire);
  to.known_taken = to.put - unread;
  return to.known_taken >= count;
}

std::byte *Conduits::borrow_large_buffer(int receiver) {
  for (size_t tries = 0; tries < large_buffers; ++tries) {
    const size_t buffer = (next_loan_ + tries) % large_buffers;
    if (!has_taken(loans_[buffer].receiver, loans_[buffer].until)) continue;
    loans_[buffer] = {receiver, peer(receiver).put + 1};
    next_loan_ = buffer + 1;
    return region(rank_) + large_offset_ + buffer * large_bytes;
  }
  return nullptr;
}

bool Conduits::put(int receiver, std::span<const std::byte> message, int tag, size_t &sent) {
  Peer &to = peer(receiver);
  if (to.put >= ring_length && !has_taken(receiver, to.put - ring_length + 1)) return false;
  Note &next = note(rank_, receiver, to.put);
  size_t length = message.size() - sent;
  std::byte *place = length > small_bytes_ ? borrow_large_buffer(receiver) : nullptr;
  if (place != nullptr) {
    length = std::min(length, large_bytes);
  } else if (length <= next.payload.size()) {
    place = next.payload.data();
  } else if (length > small_bytes_ && std::ranges::count(loans_, receiver, &Loan::receiver) != 0) {
    return false;  // This receiver will give a large buffer back before it could read a small one.
  } else {
    place = small_buffer(receiver);
    length = std::min(length, small_bytes_);
  }
  copy_in(place, message.data() + sent, length);
  next.message_bytes = message.size();
  next.offset = static_cast<uint32_t>(place - region(rank_));
  next.length = static_cast<uint32_t>(length);
  next.tag = tag;
  next.sequence_flag.store(static_cast<uint32_t>(++to.put), std::memory_order_release);
  sent += length;
  return true;
}

}  // namespace cohort::shm
