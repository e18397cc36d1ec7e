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
constexpr size_t classes = 15;  // powers of two up to 1 MiB
constexpr size_t kept_bytes = size_t{4} << 20;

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

[[gnu::noinline]] void *allocate_anew(size_t bytes) {
  thread_local const Sweeper at_thread_exit;
  return ::operator new(bytes);
}

}  // namespace

void *allocate(size_t bytes) {
  if constexpr (!recycles) {
    void *block = std::malloc(bytes);
    return block != nullptr ? block : throw std::bad_alloc();
  }
  const size_t index = class_of(bytes);
  if (index >= classes) {
    void *const block = ::operator new(bytes);
    prefer_huge_pages(block, bytes);
    return block;
  }
  Shelf &shelf = shelves[index];
  if (FreeBlock *block = shelf.first) {
    shelf.first = block->next;
    shelf.bytes -= smallest << index;
    return block;
  }
  return allocate_anew(smallest << index);
}

void prefer_huge_pages(void *block, size_t bytes) noexcept {
  constexpr size_t huge_page = size_t{2} << 20;
  if (bytes < 2 * huge_page) return;
  const auto address = reinterpret_cast<uintptr_t>(block);
  const size_t skipped = round_up(address, huge_page) - address;
  madvise(static_cast<std::byte *>(block) + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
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
  if (index >= classes || shelves[index].bytes >= kept_bytes) return ::operator delete(block);
  Shelf &shelf = shelves[index];
  shelf.first = new (block) FreeBlock{shelf.first};
  shelf.bytes += smallest << index;
}

}  // namespace cohort::pool
