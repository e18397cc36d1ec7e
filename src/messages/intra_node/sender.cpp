#include "messages/intra_node/sender.hpp"

#include "messages/intra_node/posted_table.hpp"
#include "support/quarantine.hpp"
#include "support/ticks.hpp"

namespace cohort::messages {
namespace {

using shm::Descriptor;

// A rank that has just started a receive is likely to start its sends next, and a delivery would lock it out of that.
constexpr uint64_t microseconds_of_grace = 5;

constexpr uint64_t one_use = uint64_t{1} << 32;

Descriptor descriptor_of(Descriptor::Kind kind, const Transfer &transfer, const shm::RemoteData &remote) {
  Descriptor descriptor{};
  descriptor.remote = remote;
  descriptor.set_signature(transfer.signature);
  descriptor.bytes = transfer.bytes;
  descriptor.tag = transfer.tag;
  descriptor.kind = kind;
  descriptor.context = static_cast<uint8_t>(transfer.context);
  return descriptor;
}

void put(shm::RingWriter &ring, const Descriptor &descriptor) {
  ring.next().remote = descriptor.remote;
  ring.next().set_signature(descriptor.signature());
  ring.publish(descriptor.kind, descriptor.context, descriptor.tag, descriptor.bytes);
}

size_t chunk_bytes_like(const shm::RingWriter &ring, const Descriptor &rest) {
  if (static_cast<Context>(rest.context) != Context::exchange) return 0;
  size_t bytes = 0;
  for (uint32_t count = ring.taken_count(); count != ring.put_count(); ++count) {
    const Descriptor &each = ring.at(count);
    if (each.kind == Descriptor::chunk && each.tag == rest.tag && signatures_agree(each.signature(), rest.signature()))
      bytes += each.bytes;
  }
  return bytes;
}

}  // namespace

NodeSender::NodeSender(shm::MessageSegment &segment, QueueLock &lock)
    : segment_(segment),
      lock_(lock),
      budget_(budget_among(segment.size())),
      peers_(static_cast<size_t>(segment.size())) {}

// The receiver of an abandoned message may still set its done flag.
NodeSender::~NodeSender() {
  if (segment_.inbox(segment_.rank()).has_abandoned_sends.load(std::memory_order_relaxed)) quarantine(slots_.release());
}

NodeSender::Peer &NodeSender::open(int receiver) {
  std::unique_ptr<Peer> &to = peers_[static_cast<size_t>(receiver)] = std::make_unique<Peer>();
  to->rank = receiver;
  if (shm::RingHeader *ring = segment_.make_ring(receiver)) to->ring = shm::RingWriter(*ring);
  return *to;
}

bool NodeSender::may_reach(int receiver) const {
  return peers_[static_cast<size_t>(receiver)] == nullptr || peer(receiver).ring;
}

size_t NodeSender::largest_eager(int receiver) const {
  return peers_[static_cast<size_t>(receiver)] != nullptr ? peer(receiver).ring.largest_payload()
                                                          : segment_.next_largest_payload();
}

bool NodeSender::put_as_chunk(Peer &to, const Transfer &transfer) const {
  std::byte *const chunk = claim_chunk(to.ring, transfer.bytes, true);
  if (chunk == nullptr) return false;
  copy_in(chunk, static_cast<const std::byte *>(transfer.buffer), transfer.bytes);
  publish_chunk(to.rank, transfer.tag, transfer.signature, transfer.bytes);
  return true;
}

// ---- Announcing ----

void NodeSender::announce(Peer &to, Transfer &transfer) {
  if (free_slots_.empty()) {
    if (slots_ == nullptr) slots_ = std::make_unique<std::deque<Slot>>();
    if (free_slots_.capacity() <= slots_->size()) free_slots_.reserve(2 * slots_->size() + 8);
    free_slots_.push_back(&slots_->emplace_back(Slot{.id = slots_->size()}));
  }
  Slot &slot = *free_slots_.back();
  slot.id += one_use;
  // The count of uses skips 0 when it wraps, since the least ids have meanings of their own.
  if (slot.id < one_use) slot.id += one_use;
  slot.done_flag = 0;
  put_or_keep(to, descriptor_of(Descriptor::rendezvous, transfer,
                                {slot.id, reinterpret_cast<uintptr_t>(transfer.buffer),
                                 reinterpret_cast<uintptr_t>(&slot.done_flag)}));
  free_slots_.pop_back();
  slot.transfer = &transfer;
  slot.receiver = to.rank;
  ++to.announced;
  transfer.give_to(*this, &slot);
}

void NodeSender::send_envelope(int receiver, const Transfer &transfer, const Handle &handle) {
  put_or_keep(peer(receiver), descriptor_of(Descriptor::via_link, transfer, {handle[0], handle[1], handle[2]}));
}

void NodeSender::put_or_keep(Peer &to, const Descriptor &descriptor) {
  ++to.descriptors;
  if (!to.is_linked()) busy_.push_back(to);
  const bool had_backlog = to.has_backlog();
  if (!had_backlog && to.ring.has_room()) return put(to.ring, descriptor);
  lock_.acquire();
  to.backlog.push_back(descriptor);
  show_backlog(to, had_backlog);
}

// After any change of the backlog.
void NodeSender::show_backlog(Peer &to, bool had_backlog) noexcept {
  COHORT_ASSERT(lock_.is_held());
  if (to.backlog_head >= to.backlog.size() - to.backlog_head) {
    to.backlog.erase(to.backlog.begin(),
                     to.backlog.begin() + static_cast<ptrdiff_t>(std::exchange(to.backlog_head, 0)));
  }
  backlogs_ += static_cast<size_t>(to.has_backlog()) - static_cast<size_t>(had_backlog);
  to.ring.header().backlog_address = reinterpret_cast<uintptr_t>(to.backlog.data() + to.backlog_head);
  to.ring.header().backlog_count.store(to.backlog.size() - to.backlog_head, std::memory_order_relaxed);
}

void NodeSender::notice_taken_backlogs() noexcept {
  for (Peer *to = busy_.front(); to != nullptr && has_backlog(); to = busy_.after(*to)) {
    if (!to->has_backlog() || to->ring.header().backlog_count.load(std::memory_order_relaxed) != 0) continue;
    to->backlog_head = to->backlog.size();
    show_backlog(*to, true);
  }
}

// ---- Finishing ----

// NULL if the message has ended. A reply may cross the last fragment.
NodeSender::Slot *NodeSender::find(uint64_t id) const {
  Slot &slot = (*slots_)[id % one_use];
  return slot.id == id && slot.transfer != nullptr ? &slot : nullptr;
}

void NodeSender::finish(Slot &slot) noexcept {
  Peer &to = peer(slot.receiver);
  if (to.streaming == &slot) to.streaming = nullptr;
  --to.announced;
  std::exchange(slot.transfer, nullptr)->complete();
  free_slots_.push_back(&slot);
}

// Only a group that has failed abandons a send, so none of its other messages matters any more.
bool NodeSender::abandon(Transfer &transfer) noexcept {
  segment_.inbox(segment_.rank()).has_abandoned_sends.store(true);
  std::atomic_thread_fence(std::memory_order_release);  // before the program reuses the buffer
  Slot &slot = *static_cast<Slot *>(transfer.place);
  Peer &to = peer(slot.receiver);
  if (to.has_backlog() && lock_.is_held()) {
    to.backlog_head = to.backlog.size();
    show_backlog(to, true);
  }
  if (to.streaming == &slot) to.streaming = nullptr;
  --to.announced;
  slot.transfer = nullptr;
  return true;
}

bool NodeSender::poll_busy() {
  bool moved = false;
  if (const uint32_t flags = segment_.inbox(segment_.rank()).done_flags_set.load(std::memory_order_acquire);
      flags != seen_done_flags_) {
    seen_done_flags_ = flags;
    for (Slot &slot : *slots_) {
      if (slot.transfer != nullptr && std::atomic_ref(slot.done_flag).load(std::memory_order_acquire) == slot.id)
        finish(slot);
    }
  }
  for (Peer *to = busy_.front(); to != nullptr;) {
    moved = read_replies(*to) || moved;
    if (to->streaming != nullptr) moved = stream(*to) || moved;
    if (to->has_backlog()) moved = flush_backlog(*to) || moved;
    Peer &polled = *std::exchange(to, busy_.after(*to));
    if (polled.announced == 0 && !polled.has_backlog()) polled.unlink();
  }
  return moved;
}

bool NodeSender::read_replies(Peer &to) {
  bool has_read = false;
  while (const std::optional<shm::Reply> reply = to.ring.take_reply()) {
    has_read = true;
    Slot *slot = find(reply->id);
    if (slot == nullptr) continue;
    if (reply->kind == shm::Reply::finished) {
      finish(*slot);
    } else if (reply->kind == shm::Reply::write) {
      accept_offer(to, *slot, *reply);
    } else if (to.ring.header().take_request(reply->id)) {
      COHORT_ASSERT(to.streaming == nullptr && reply->bytes != 0 && reply->bytes <= slot->transfer->bytes);
      to.streaming = slot;
      to.streamed = 0;
      to.stream_bytes = reply->bytes;
    }
  }
  return has_read;
}

// The receiver waits for the end of a write that has begun, and otherwise takes the offer back.
void NodeSender::accept_offer(Peer &to, const Slot &slot, const shm::Reply &reply) {
  using shm::RingHeader;
  std::atomic<uint64_t> &offer = to.ring.header().offer;
  uint64_t standing = reply.id;
  if (!segment_.can_reach(to.rank) ||
      !offer.compare_exchange_strong(standing, RingHeader::being_written, std::memory_order_acquire))
    return;
  const bool is_written =
      segment_.write(to.rank, reply.address, slot.transfer->buffer, reply.bytes) == shm::MessageSegment::Access::done;
  offer.store(is_written ? RingHeader::written : RingHeader::no_offer, std::memory_order_release);
}

// One fragment at a time, so that a stream the other way goes on beside it.
bool NodeSender::stream(Peer &to) {
  if (!to.ring.has_room()) return false;
  size_t bytes = std::min(to.stream_bytes - to.streamed, to.ring.largest_payload());
  std::byte *payload = to.ring.claim_payload(bytes);
  // If the ring is empty, no pooled buffer is on its way back. They may all lie in messages that nobody receives yet.
  if (payload == nullptr && to.ring.taken_count() == to.ring.put_count()) {
    bytes = std::min(bytes, to.ring.largest_without_buffer());
    payload = to.ring.claim_payload(bytes);
  }
  if (payload == nullptr) return false;
  copy_in(payload, static_cast<const std::byte *>(to.streaming->transfer->buffer) + to.streamed, bytes);
  to.ring.next().remote.id = to.streaming->id;
  to.ring.publish(Descriptor::fragment, 0, 0, bytes);
  to.streamed += bytes;
  if (to.streamed == to.stream_bytes) {
    // The receiver may be reading the buffer too, and must see this fragment before what the program writes there next.
    std::atomic_thread_fence(std::memory_order_release);
    finish(*to.streaming);
  }
  return true;
}

bool NodeSender::flush_backlog(Peer &to) {
  if (!to.ring.has_room()) return false;
  for (; to.has_backlog() && to.ring.has_room(); ++to.backlog_head) {
    const Descriptor &descriptor = to.backlog[to.backlog_head];
    Slot *slot = descriptor.kind == Descriptor::rendezvous ? find(descriptor.remote.id) : nullptr;
    if (slot != nullptr && put_eager(to, *slot->transfer)) {
      finish(*slot);
    } else {
      put(to.ring, descriptor);
    }
  }
  show_backlog(to, true);
  return true;
}

// ---- Doing without the receiver ----

void NodeSender::insist() {
  for (Peer *to = busy_.front(); to != nullptr; to = busy_.after(*to)) {
    if (to->streaming != nullptr || (!to->has_backlog() && to->ring.taken_count() == to->ring.put_count())) continue;
    shm::Inbox &inbox = segment_.inbox(to->rank);
    if (inbox.doorbell.load(std::memory_order_relaxed) == 0) inbox.doorbell.store(1, std::memory_order_relaxed);
    const std::array now{inbox.posted_count.load(std::memory_order_relaxed), to->descriptors};
    if (now == to->last_delivery || now[0] == 0 || !segment_.can_reach(to->rank)) continue;
    if (std::exchange(to->seen_posted_count, now[0]) != now[0]) to->posted_at = ticks();
    if (ticks() - to->posted_at < ticks_in(microseconds_of_grace)) continue;
    if (const QueueLock::OfPeer lock(segment_, to->rank); lock) {
      deliver(*to);
      to->last_delivery = now;
    }
  }
}

// Matches as the receiver would: in the order of sending, and eager messages too, since they come first in line for its
// receives. While its table has entries, the receiver reads the ring only under the lock that this rank now holds.
void NodeSender::deliver(Peer &to) {
  using Outcome = RemotePostedTable::Outcome;
  RemotePostedTable receives(segment_, to.rank);
  const int own_rank = segment_.site().group_ranks[segment_.rank()];
  const auto may_go_on_after = [&](Descriptor &descriptor) {
    // A chunk waits for its receiver. The rest of its message finds the receive by their signature.
    if (descriptor.kind == Descriptor::fragment || descriptor.kind == Descriptor::chunk ||
        descriptor.kind == Descriptor::delivered)
      return true;
    Slot *slot = descriptor.kind == Descriptor::rendezvous ? find(descriptor.remote.id) : nullptr;
    const void *data = descriptor.kind == Descriptor::eager ? to.ring.data_of(descriptor)
                       : slot != nullptr                    ? slot->transfer->buffer
                                                            : nullptr;
    const Outcome outcome =
        receives.deliver(envelope_of(descriptor, own_rank), data, chunk_bytes_like(to.ring, descriptor));
    if (outcome == Outcome::delivered) {
      descriptor.kind = Descriptor::delivered;
      if (slot != nullptr) finish(*slot);
    }
    return outcome != Outcome::left_to_receiver;
  };

  for (uint32_t count = to.ring.taken_count(); count != to.ring.put_count(); ++count) {
    if (!may_go_on_after(to.ring.at(count))) return;
  }
  if (!to.has_backlog()) return;
  const auto first = to.backlog.begin() + static_cast<ptrdiff_t>(to.backlog_head);
  const auto end = std::find_if_not(first, to.backlog.end(), may_go_on_after);
  to.backlog.erase(
      std::remove_if(first, end, [](const Descriptor &each) { return each.kind == Descriptor::delivered; }), end);
  show_backlog(to, true);
}

}  // namespace cohort::messages
