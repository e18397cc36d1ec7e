// The sizes of the processor's caches, by which copies are cut and placed.
#pragma once

#include <cstddef>

namespace cohort {

// The defaults serve until a group has been made, and where hwloc knows no sizes.
struct Caches {
  size_t l2_bytes = size_t{1} << 20;
  // A rank's share of the caches. A result of this size would leave them before anybody read it.
  size_t uncached_result = size_t{16} << 20;
};

// For an L3 that so many ranks share. A size may be 0 if the cache is absent or unknown.
Caches caches_of(size_t l2_bytes, size_t l3_bytes, size_t ranks_on_l3);

// Of this process. Its ranks of all groups share the L3, so the least share that has been noted holds.
void note_caches(const Caches &caches);
Caches local_caches();

}  // namespace cohort
