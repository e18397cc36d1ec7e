// Lets a waiting rank work on the queues of a peer that is outside Cohort.
#pragma once

#include <functional>

#include "transports/shm/messages/message_segment.hpp"

namespace cohort::messages {

// Waits while `copier` names a rank of the segment, which is copying for this one and depends on nobody. Throws if that
// rank has died.
void wait_for_copy(shm::MessageSegment &segment, const std::function<int()> &copier);

// Each rank has one, for its posted receives and its backlogs. The owner takes it only while it has some of those, and
// then nearly always finds the line in its own cache. A peer only tries it, so two ranks can't deadlock.
class QueueLock {
 public:
  explicit QueueLock(shm::MessageSegment &segment)
      : segment_(segment), word_(segment.inbox(segment.rank()).queue_lock) {}

  // Does nothing if it is held already. Throws if a peer has died with it.
  void acquire() {
    if (is_held_) return;
    if (!try_lock(word_, segment_.rank())) [[unlikely]]
      wait();
    is_held_ = true;
  }
  void release() noexcept {
    if (is_held_) word_.store(0, std::memory_order_release);
    is_held_ = false;
  }
  bool is_held() const { return is_held_; }

  // Holds another rank's lock, if that was free.
  class OfPeer {
   public:
    OfPeer(shm::MessageSegment &segment, int peer)
        : word_(segment.inbox(peer).queue_lock), is_held_(try_lock(word_, segment.rank())) {}
    OfPeer(const OfPeer &) = delete;
    ~OfPeer() {
      if (is_held_) word_.store(0, std::memory_order_release);
    }

    explicit operator bool() const { return is_held_; }

   private:
    std::atomic<uint32_t> &word_;
    bool is_held_;
  };

 private:
  static bool try_lock(std::atomic<uint32_t> &word, int rank) {
    uint32_t free = 0;
    return word.compare_exchange_strong(free, static_cast<uint32_t>(rank) + 1, std::memory_order_acquire);
  }
  void wait();

  shm::MessageSegment &segment_;
  std::atomic<uint32_t> &word_;
  bool is_held_ = false;
};

}  // namespace cohort::messages
