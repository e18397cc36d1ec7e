#include "messages/intra_node/queue_lock.hpp"

#include <sched.h>

#include "support/error.hpp"

namespace cohort::messages {

void wait_for_copy(shm::MessageSegment &segment, const std::function<int()> &copier) {
  constexpr unsigned spins = 1024;
  constexpr unsigned polls_per_liveness_check = 1 << 14;
  for (unsigned polls = 1;; ++polls) {
    const int peer = copier();
    if (peer == COHORT_NO_RANK) return;
    polls < spins ? relax() : static_cast<void>(sched_yield());
    if (polls % polls_per_liveness_check == 0 &&
        shm::has_died(segment.inbox(peer).owner, segment.inbox(segment.rank()).owner)) {
      fail(COHORT_ERR_ABORTED, "rank ", segment.site().group_ranks[peer], " has died while it was copying a message");
    }
  }
}

void QueueLock::wait() {
  try {
    do {
      wait_for_copy(segment_, [this] {
        const uint32_t holder = word_.load(std::memory_order_relaxed);
        return holder == 0 ? COHORT_NO_RANK : static_cast<int>(holder) - 1;
      });
    } while (!try_lock(word_, segment_.rank()));
  } catch (const Error &) {
    word_.store(0, std::memory_order_relaxed);
    throw;
  }
}

}  // namespace cohort::messages
