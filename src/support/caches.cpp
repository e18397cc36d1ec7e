#include "support/caches.hpp"

#include <algorithm>
#include <atomic>

namespace cohort {
namespace {

constinit std::atomic<size_t> known_l2_bytes{0};
constinit std::atomic<size_t> least_share{0};

}  // namespace

Caches caches_of(size_t l2_bytes, size_t l3_bytes, size_t ranks_on_l3) {
  Caches caches;
  if (l2_bytes != 0) caches.l2_bytes = l2_bytes;
  // Ranks seldom all fill their shares at once, and streaming stores lose badly on a result that would have stayed.
  if (l3_bytes != 0) caches.uncached_result = std::max(l3_bytes / ranks_on_l3, 8 * caches.l2_bytes);
  return caches;
}

void note_caches(const Caches &caches) {
  known_l2_bytes.store(caches.l2_bytes, std::memory_order_relaxed);
  for (size_t known = least_share; (known == 0 || known > caches.uncached_result) &&
                                   !least_share.compare_exchange_weak(known, caches.uncached_result);)
    continue;
}

Caches local_caches() {
  const size_t share = least_share.load(std::memory_order_acquire);
  return share == 0 ? Caches() : Caches{known_l2_bytes.load(std::memory_order_relaxed), share};
}

}  // namespace cohort
