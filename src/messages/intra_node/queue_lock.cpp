#include "messages/intra_node/queue_lock.hpp"

#include <sched.h>

#include "support/error.hpp"

namespace cohort::messages {

// The holder is copying for this rank, and depends on nobody.
void QueueLock::wait() {
  constexpr unsigned spins = 256;
  constexpr unsigned polls_per_liveness_check = 1 << 14;
  for (unsigned polls = 1;; ++polls) {
    const uint32_t holder = word_.load(std::memory_order_relaxed);
    if (holder == 0 && try_lock(word_, segment_.rank())) return;
    polls < spins ? relax() : static_cast<void>(sched_yield());
    if (holder == 0 || polls % polls_per_liveness_check != 0) continue;
    const int peer = static_cast<int>(holder) - 1;
    if (shm::has_died(segment_.inbox(peer).owner, segment_.inbox(segment_.rank()).owner)) {
      word_.store(0, std::memory_order_relaxed);
      fail(COHORT_ERR_ABORTED, "rank ", segment_.site().group_ranks[peer], " has died while it was delivering a message");
    }
  }
}

}  // namespace cohort::messages
