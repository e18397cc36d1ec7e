// Messages between the ranks of one node, through shared memory.
#pragma once

#include "messages/intra_node/posted_table.hpp"
#include "messages/intra_node/receiver.hpp"

namespace cohort::messages {

// Where the kernel lets ranks reach each other's memory, a started send and its started receive need only one of the
// two:
//
// - A receiver reads the announcements that the ring had no room for, and the data.
// - A sender matches its messages against the receiver's posted receives, and writes the data.
// - A receiver never leaves between matching a message and having all of it.
class IntraNode {
 public:
  // Every use of this object or of the matcher lies inside one. They don't nest.
  class Section {
   public:
    // `node` may be NULL.
    explicit Section(IntraNode *node) : node_(node) {
      if (node != nullptr && (!node->posted_.is_empty() || node->sender_.has_backlog())) node->lock_and_catch_up();
    }
    Section(const Section &) = delete;
    ~Section() {
      if (node_ != nullptr) node_->lock_.release();
    }

   private:
    IntraNode *node_;
  };

  // `link` may be NULL if no buffer lies on a GPU.
  IntraNode(shm::MessageSegment &segment, Matcher &matcher, EnvelopeSink *link);

  shm::MessageSegment &segment() const { return segment_; }
  NodeSender &sender() { return sender_; }
  NodeReceiver &receiver() { return receiver_; }

  // For a receive that Matcher::post has left waiting, if the program may leave it alone.
  void publish(Transfer &receive) {
    lock_.acquire();
    posted_.publish(receive);
  }

  // Whether a poll would have anything to do. It needs no section, so a spin stays short and leaves the lock free.
  bool has_news(bool wants_all) const {
    return receiver_.has_news(wants_all) || sender_.is_busy() || posted_.has_news();
  }
  // Says whether anything moved. `wants_all` is for wildcards and probes. `patience` is progress::patience().
  bool poll(bool wants_all, unsigned patience) {
    const bool has_received = receiver_.poll(wants_all);
    const bool moved = sender_.poll() || has_received;
    return receiver_.has_pulls() ? finish_pulls(patience) || moved : moved;
  }
  bool finish_pulls(unsigned patience);
  // For a wait that has lasted: does the part of peers that are away, and makes room for senders that wait.
  void insist(bool wants_all, unsigned patience);
  // Whether a sender is waiting for this rank, though it may have no call under way.
  bool is_wanted() const { return doorbell_.load(std::memory_order_relaxed) != 0 || receiver_.has_pulls(); }

 private:
  void lock_and_catch_up() {
    lock_.acquire();
    posted_.collect();
    if (sender_.has_backlog()) [[unlikely]]
      sender_.notice_taken_backlogs();
  }

  shm::MessageSegment &segment_;
  std::atomic<uint32_t> &doorbell_;
  QueueLock lock_;
  PostedTable posted_;
  NodeSender sender_;
  NodeReceiver receiver_;
};

}  // namespace cohort::messages
