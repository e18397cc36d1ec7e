// Receives from the other ranks of the node.
#pragma once

#include <list>
#include <vector>

#include "messages/intra_node/sender.hpp"

namespace cohort::messages {

// Takes the envelopes that come through a ring, though their data comes over the link.
class EnvelopeSink {
 public:
  virtual void accept(const Envelope &envelope, const Handle &handle) = 0;

 protected:
  ~EnvelopeSink() = default;
};

// A message stays in its ring until some receive could be for it or for a later one. So in the usual case it is copied
// from there straight into its receive.
//
// A matched rendezvous is a pull, which uses both ranks' cores where the sender is there:
//
// - The receiver asks the sender to stream the data through the ring, from its start. If the sender is away, it
//   reads all of it instead. Whenever a stream halts, it reads a piece from the end.
// - A long message that has none going the other way is split: the sender may write the first half while the receiver
//   reads the second. Each byte is then copied once.
//
// Ranks here are the segment's, except in envelopes.
class NodeReceiver final : Origin, Holder {
 public:
  NodeReceiver(shm::MessageSegment &segment, Matcher &matcher, NodeSender &sender, EnvelopeSink *link);

  // For Matcher::post.
  uint32_t *waiting_for(int sender) { return &peers_[static_cast<size_t>(sender)].waiting; }
  // Whether some rank of the node sends over the link, since it could make no ring.
  bool is_bypassed() const { return is_bypassed_; }

  // As Router::receive_at_once. It needs no lock, since no receive is posted.
  [[gnu::always_inline]] bool receive_at_once(int sender, Envelope &wanted, void *buffer, unsigned polls) {
    shm::RingReader &ring = peers_[static_cast<size_t>(sender)].ring;
    if (!ring) return false;
    const shm::Descriptor *descriptor = nullptr;
    for (; (descriptor = ring.peek()) == nullptr; relax()) {
      if (polls-- == 0) return false;
    }
    const size_t bytes = descriptor->bytes;
    if (descriptor->kind != shm::Descriptor::eager || descriptor->context != static_cast<uint8_t>(wanted.context) ||
        descriptor->tag != wanted.tag || bytes > wanted.bytes) {
      return false;
    }
    // A message is likely to be answered by one of its size.
    shm::RingWriter *const opposite = sender_.ring_to(sender);
    if (opposite != nullptr) opposite->prepare_for(bytes);
    copy_bytes(static_cast<std::byte *>(buffer), ring.data_of(*descriptor, opposite), bytes);
    ring.pop(opposite);
    wanted.bytes = bytes;
    return true;
  }
  // Whether poll() would find anything. It needs no lock.
  bool has_news(bool wants_all) const {
    for (const Peer *from : senders_) {
      if ((wants_all || from->waiting != 0) && from->ring.peek() != nullptr) return true;
    }
    return has_pulls() || inbox_.rings.load(std::memory_order_relaxed) != known_rings_;
  }
  // Says whether anything moved. `wants_all` empties every ring.
  bool poll(bool wants_all);
  bool has_pulls() const { return !pulling_.is_empty(); }
  // `patience` is how many fruitless polls a stream gets before this rank reads for itself. Says whether some pull is
  // left that this rank can finish alone.
  bool advance_pulls(unsigned patience, bool has_moved);
  // For a wait that has lasted: reads the backlogs of senders that are away.
  void take_backlogs(bool wants_all);

 private:
  struct Pull {
    Transfer *receive;
    shm::RemoteData remote;
    size_t streamed;   // the bytes before this have come through the ring,
    size_t read_from;  // and those from here on have been read
    size_t bytes;
    bool is_requested = false;
    bool can_read = true;
    unsigned fruitless_polls = 0;
  };

  struct Peer : ListNode {
    shm::RingReader ring;
    int rank = 0;
    int group_rank = 0;
    uint32_t waiting = 0;  // posted receives that name it
    size_t buffered_bytes = 0;
    std::list<Pull, pool::Allocator<Pull>> pulls;  // only the first is under way
  };

  void pull(const Envelope &envelope, const Handle &handle, Transfer &receive) override;
  bool can_pull_into(const Transfer &receive) const override { return receive.device == COHORT_NO_DEVICE; }
  void release(const Unexpected &message) override;
  bool abandon(Transfer &receive) noexcept override;

  Peer &peer_of(int group_rank);
  void find_new_rings();
  // It stops at the end of `stream`. Were the next announcement taken early, its receive would pull it as it starts,
  // before the program has started the send that could go the other way meanwhile.
  bool drain(Peer &from, bool wants_all, const Pull *stream = nullptr);
  void accept_fragment(Peer &from, const shm::Descriptor &fragment);
  Unexpected *accept_announcement(Peer &from, const shm::Descriptor &descriptor);
  void consider_buffering(Peer &from, Unexpected *message);
  void charge(Peer &from, Unexpected &message);
  bool advance_pull(Peer &from, unsigned patience, bool has_moved);
  void split(Peer &from, Pull &current);
  void read_piece(Peer &from, Pull &current, size_t most_bytes);
  bool report_finished(Peer &from, const shm::RemoteData &remote);

  shm::MessageSegment &segment_;
  shm::Inbox &inbox_;
  Matcher &matcher_;
  NodeSender &sender_;
  EnvelopeSink *link_;
  size_t budget_;
  std::vector<Peer> peers_;
  std::vector<Peer *> senders_;  // those that have a ring to this rank
  size_t favoured_ = 0;          // by wildcard receives. It moves on, so that no sender starves.
  uint32_t known_rings_ = 0;
  bool is_bypassed_ = false;
  IntrusiveList<Peer> pulling_;  // those with pulls
};

}  // namespace cohort::messages
