// Short-lived memory that a thread recycles, so that a warm call doesn't allocate.
#pragma once

#include <cstddef>
#include <vector>

namespace cohort::pool {

// Aligned as by operator new. Any thread may release a block. A thread keeps up to 4 MiB of each power of two up to
// 1 MiB, and 64 MiB in all of those up to 32 MiB.
void *allocate(size_t bytes);
void release(void *block, size_t bytes) noexcept;

// Makes sure that this thread can get so many blocks of each size up to `most_bytes` without allocating.
void stock(size_t most_bytes, size_t blocks);

// A base class whose objects come from the pool.
struct Pooled {
  static void *operator new(size_t bytes) { return allocate(bytes); }
  static void operator delete(void *block, size_t bytes) noexcept { release(block, bytes); }
};

template <class T>
struct Allocator {
  using value_type = T;
  Allocator() = default;
  template <class Other>
  explicit Allocator(const Allocator<Other> & /*other*/) {}
  T *allocate(size_t count) { return static_cast<T *>(pool::allocate(count * sizeof(T))); }
  void deallocate(T *block, size_t count) noexcept { release(block, count * sizeof(T)); }
  bool operator==(const Allocator &) const = default;
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;

template <class T>
struct UnclearingAllocator : Allocator<T> {
  UnclearingAllocator() = default;
  template <class Other>
  explicit UnclearingAllocator(const UnclearingAllocator<Other> & /*other*/) {}
  template <class Element>
  void construct(Element *place) {
    new (place) Element;
  }
};

// New elements are not cleared, so pages that are never used cost nothing.
template <class T>
using Array = std::vector<T, UnclearingAllocator<T>>;

}  // namespace cohort::pool
