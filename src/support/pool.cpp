#include "support/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "support/rounding.hpp"

#if defined(__has_feature)
#define COHORT_HAS_FEATURE(name) __has_feature(name)
#else
#define COHORT_HAS_FEATURE(name) 0
#endif

namespace cohort::pool {
namespace {

// A recycled or rounded-up block would hide its misuse from AddressSanitizer.
#if defined(__SANITIZE_ADDRESS__) || COHORT_HAS_FEATURE(address_sanitizer)
constexpr bool recycles = false;
#else
constexpr bool recycles = true;
#endif

constexpr size_t smallest = 64;
constexpr size_t small_classes = 15;            // powers of two up to 1 MiB
constexpr size_t classes = 20;                  // and up to 32 MiB
constexpr size_t kept_bytes = size_t{4} << 20;  // of each small class
// Of all others together. The C library would give them back to the kernel, and faulting a page in takes longer than
// filling it.
constexpr size_t kept_large_bytes = size_t{64} << 20;
constexpr size_t huge_page = size_t{2} << 20;

struct FreeBlock {
  FreeBlock *next;
};

struct Shelf {
  FreeBlock *first;
  size_t bytes;
};

// Has no destructor, so that it stays usable in exit handlers.
thread_local std::array<Shelf, classes> shelves;

struct Sweeper {
  ~Sweeper() {
    for (Shelf &shelf : shelves) {
      while (FreeBlock *block = shelf.first) {
        shelf.first = block->next;
        ::operator delete(block);
      }
      shelf.bytes = 0;
    }
  }
};

size_t class_of(size_t bytes) { return std::bit_width((std::max(bytes, smallest) - 1) / smallest); }

// For the whole units that lie in the range. It is only advice, so it may fail.
void advise(void *block, size_t bytes, size_t unit, int advice) {
  const auto address = reinterpret_cast<uintptr_t>(block);
  const size_t skipped = round_up(address, unit) - address;
  madvise(static_cast<std::byte *>(block) + skipped, (bytes - skipped) / unit * unit, advice);
}

void sweep_at_thread_exit() { thread_local const Sweeper sweeper; }

[[gnu::noinline]] void *allocate_anew(size_t bytes) {
  sweep_at_thread_exit();
  void *const block = ::operator new(bytes);
  if (bytes >= 2 * huge_page) advise(block, bytes, huge_page, MADV_HUGEPAGE);  // for fewer page faults
  return block;
}

// Says whether there is room for it. The kernel may take the pages of a block that is kept, if it runs short.
[[gnu::noinline]] bool prepare_to_keep_large(void *block, size_t bytes) {
  size_t kept = bytes;
  for (size_t index = small_classes; index < classes; ++index) kept += shelves[index].bytes;
  if (kept > kept_large_bytes) return false;
  sweep_at_thread_exit();
  if (bytes >= 2 * huge_page)
    advise(static_cast<FreeBlock *>(block) + 1, bytes - sizeof(FreeBlock), huge_page, MADV_FREE);
  return true;
}

}  // namespace

void *allocate(size_t bytes) {
  if constexpr (!recycles) {
    void *block = std::malloc(bytes);
    return block != nullptr ? block : throw std::bad_alloc();
  }
  const size_t index = class_of(bytes);
  if (index >= classes) return allocate_anew(bytes);
  Shelf &shelf = shelves[index];
  if (FreeBlock *block = shelf.first) {
    shelf.first = block->next;
    shelf.bytes -= smallest << index;
    return block;
  }
  return allocate_anew(smallest << index);
}

void stock(size_t most_bytes, size_t blocks) {
  for (size_t index = 0; recycles && index <= class_of(most_bytes); ++index) {
    const size_t bytes = smallest << index;
    while (shelves[index].bytes < blocks * bytes) release(allocate_anew(bytes), bytes);
  }
}

void release(void *block, size_t bytes) noexcept {
  if constexpr (!recycles) return std::free(block);
  const size_t index = class_of(bytes);
  const bool is_kept = index < small_classes ? shelves[index].bytes < kept_bytes
                                             : index < classes && prepare_to_keep_large(block, smallest << index);
  if (!is_kept) return ::operator delete(block);
  Shelf &shelf = shelves[index];
  shelf.first = new (block) FreeBlock{shelf.first};
  shelf.bytes += smallest << index;
}

}  // namespace cohort::pool
