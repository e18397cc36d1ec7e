// The temporary arrays of a pattern's set-up, which may be large and are used once.
#pragma once

#include <vector>

#include "support/pool.hpp"

namespace cohort::patterns {

// Large blocks ask for huge pages, since page faults and TLB misses would take much of the time of a large table.
void *allocate_temporary(size_t bytes);
void release_temporary(void *block, size_t bytes) noexcept;

template <class T>
struct TemporaryAllocator {
  using value_type = T;
  TemporaryAllocator() = default;
  template <class Other>
  explicit TemporaryAllocator(const TemporaryAllocator<Other> & /*other*/) {}
  T *allocate(size_t count) { return static_cast<T *>(allocate_temporary(count * sizeof(T))); }
  void deallocate(T *block, size_t count) noexcept { release_temporary(block, count * sizeof(T)); }
  template <class Element>
  void construct(Element *place) {
    new (place) Element;
  }
  bool operator==(const TemporaryAllocator &) const = default;
};

// New elements are not cleared, so pages that are never used cost nothing.
template <class T>
using Array = std::vector<T, TemporaryAllocator<T>>;

}  // namespace cohort::patterns
