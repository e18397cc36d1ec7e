// Sends to the other ranks of the node.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "messages/intra_node/queue_lock.hpp"
#include "messages/matching/matcher.hpp"

namespace cohort::messages {

inline Envelope envelope_of(const shm::Descriptor &descriptor, int source) {
  return {source, descriptor.tag, static_cast<Context>(descriptor.context), descriptor.bytes, descriptor.signature()};
}

// A small message is copied into the ring, and its send is then done. Any other is announced, and its data stays where
// it is: the receiver asks for it to be streamed, or reads it, or this rank writes it into a posted receive.
//
// Ranks here are the segment's. Once has_backlog() is true, all calls need the queue lock.
class NodeSender final : Holder {
 public:
  NodeSender(shm::MessageSegment &segment, QueueLock &lock);
  ~NodeSender();

  // Whether there is a ring to the receiver. The first call makes it, and the answer never changes.
  bool reaches(int receiver) {
    const Peer *to = peers_[static_cast<size_t>(receiver)].get();
    return static_cast<bool>((to != nullptr ? *to : open(receiver)).ring);
  }
  // The same without making one: false only if that has failed.
  bool may_reach(int receiver) const;
  size_t largest_eager(int receiver) const;

  void send(int receiver, Transfer &transfer) {
    Peer &to = peer(receiver);
    if (to.has_backlog() || !put_eager(to, transfer)) return announce(to, transfer);
    transfer.complete();
  }
  // Says whether it could. This one needs no lock.
  [[gnu::always_inline]] bool send_at_once(int receiver, Context context, int tag, const void *data, size_t bytes) {
    Peer *to = peers_[static_cast<size_t>(receiver)].get();
    return to != nullptr && to->ring && !to->has_backlog() && put_eager(*to, context, tag, data, bytes);
  }
  // An exchange packs its chunks straight into the ring, which must exist. These need no lock either.
  // Room for a chunk, or NULL. publish_chunk() must follow.
  std::byte *claim_chunk(int receiver, size_t bytes, bool minds_budget) const {
    Peer &to = peer(receiver);
    return to.has_backlog() ? nullptr : claim_chunk(to.ring, bytes, minds_budget);
  }
  void publish_chunk(int receiver, int tag, uint64_t signature, size_t bytes) const {
    shm::RingWriter &ring = peer(receiver).ring;
    ring.next().set_signature(signature);
    ring.publish(shm::Descriptor::chunk, static_cast<uint8_t>(Context::exchange), tag, bytes);
  }
  // Whether a descriptor would have to wait in the backlog.
  bool is_congested(int receiver) { return peer(receiver).has_backlog() || !peer(receiver).ring.has_room(); }
  // Sends only the envelope of a message whose data goes over the link.
  void send_envelope(int receiver, const Transfer &transfer, const Handle &handle);
  // NULL if there is none yet.
  shm::RingWriter *ring_to(int receiver) const {
    Peer *to = peers_[static_cast<size_t>(receiver)].get();
    return to != nullptr && to->ring ? &to->ring : nullptr;
  }

  bool has_backlog() const { return backlogs_ != 0; }
  // Forgets the backlogs that their receivers have read. It must come before any other call under the lock.
  void notice_taken_backlogs() noexcept;

  // Reads replies, streams, and moves backlogs into their rings. Says whether anything moved.
  bool is_busy() const { return !busy_.is_empty(); }
  bool poll() { return !busy_.is_empty() && poll_busy(); }
  // For a wait that has lasted: rings the receivers' doorbells, and fills the posted receives of those that are away.
  void insist();

 private:
  // An announced message.
  struct Slot {
    Transfer *transfer = nullptr;
    uint64_t id = 0;         // the slot's number, under a count of its uses
    uint64_t done_flag = 0;  // see RemoteData
    int receiver = 0;
  };

  struct Peer : ListNode {
    bool has_backlog() const { return backlog_head != backlog.size(); }

    int rank = 0;
    shm::RingWriter ring;
    std::vector<shm::Descriptor> backlog;
    size_t backlog_head = 0;
    size_t announced = 0;  // slots in use
    // The receiver asks for one stream at a time.
    Slot *streaming = nullptr;
    size_t streamed = 0;
    size_t stream_bytes = 0;
    uint64_t descriptors = 0;  // ever made for it
    // The receiver's posted_count and `descriptors`, when its receives were last looked through.
    std::array<uint64_t, 2> last_delivery{};
    // Its posted_count at the last look, and the ticks at which that was new.
    uint64_t seen_posted_count = 0;
    uint64_t posted_at = 0;
  };

  Peer &peer(int rank) const { return *peers_[static_cast<size_t>(rank)]; }
  Peer &open(int receiver);
  bool abandon(Transfer &transfer) noexcept override;

  [[gnu::always_inline]] bool put_eager(Peer &to, Context context, int tag, const void *data, size_t bytes) const {
    if (bytes > to.ring.largest_payload() || !to.ring.has_room() || !to.ring.is_within(budget_)) return false;
    if (bytes <= shm::Descriptor::inline_bytes) {
      copy_bytes(to.ring.next().data.data(), static_cast<const std::byte *>(data), bytes);
    } else if (std::byte *payload = to.ring.claim_payload(bytes)) {
      copy_in(payload, static_cast<const std::byte *>(data), bytes);
    } else {
      return false;
    }
    to.ring.publish(shm::Descriptor::eager, static_cast<uint8_t>(context), tag, bytes);
    return true;
  }
  bool put_eager(Peer &to, const Transfer &transfer) const {
    if (transfer.context == Context::exchange) return put_as_chunk(to, transfer);
    return put_eager(to, transfer.context, transfer.tag, transfer.buffer, transfer.bytes);
  }
  std::byte *claim_chunk(shm::RingWriter &ring, size_t bytes, bool minds_budget) const {
    if (bytes > ring.largest_payload() || !ring.has_room() || (minds_budget && !ring.is_within(budget_)))
      return nullptr;
    return bytes <= shm::Descriptor::inline_chunk_bytes ? ring.next().data.data() : ring.claim_payload(bytes, true);
  }
  bool put_as_chunk(Peer &to, const Transfer &transfer) const;
  void announce(Peer &to, Transfer &transfer);
  void put_or_keep(Peer &to, const shm::Descriptor &descriptor);
  void show_backlog(Peer &to, bool had_backlog) noexcept;
  Slot *find(uint64_t id) const;
  void finish(Slot &slot) noexcept;

  bool poll_busy();
  bool read_replies(Peer &to);
  void accept_offer(Peer &to, const Slot &slot, const shm::Reply &reply);
  bool stream(Peer &to);
  bool flush_backlog(Peer &to);
  void deliver(Peer &to);

  shm::MessageSegment &segment_;
  QueueLock &lock_;
  size_t budget_;
  std::vector<std::unique_ptr<Peer>> peers_;
  IntrusiveList<Peer> busy_;  // those with announced messages or a backlog
  size_t backlogs_ = 0;
  std::unique_ptr<std::deque<Slot>> slots_;  // they never move, since receivers hold their addresses
  std::vector<Slot *> free_slots_;
  uint32_t seen_done_flags_ = 0;
};

// The way of an exchange's chunks to one rank. It is false if there is none.
class ChunkWriter {
 public:
  ChunkWriter() = default;
  ChunkWriter(const NodeSender &sender, int receiver)
      : sender_(&sender), ring_(sender.ring_to(receiver)), receiver_(receiver) {}

  explicit operator bool() const { return sender_ != nullptr; }
  size_t largest() const { return ring_->largest_payload(); }
  // The pooled buffers may all lie in messages that nobody receives yet. Chunks of this size need none.
  size_t largest_unpooled() const { return ring_->largest_without_buffer(); }
  // Whether the receiver has taken all that was sent, so that no buffer is on its way back.
  bool is_drained() const { return ring_->taken_count() == ring_->put_count(); }

  std::byte *claim(size_t bytes, bool minds_budget) const {
    return sender_->claim_chunk(receiver_, bytes, minds_budget);
  }
  void publish(int tag, uint64_t signature, size_t bytes) const {
    sender_->publish_chunk(receiver_, tag, signature, bytes);
  }

 private:
  const NodeSender *sender_ = nullptr;
  const shm::RingWriter *ring_ = nullptr;
  int receiver_ = 0;
};

}  // namespace cohort::messages
