#include "support/handle.hpp"

#include <array>
#include <bit>
#include <mutex>
#include <utility>

#include "support/error.hpp"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) static_cast<void>(0)
#endif

namespace cohort::handles {
namespace {

constexpr size_t places = 16;   // that an object takes in its block, in turn
constexpr size_t classes = 24;  // powers of two
// Beyond so many of a class, a thread's blocks go to all, since another thread may be the one that makes the objects.
constexpr uint32_t most_on_shelf = 4096;

struct Block {
  Block *next;
  uint32_t size_class;
  uint32_t uses;
};

// Lies right before an object.
struct Label {
  Block *block;
  uint64_t kind;
};

struct Shelf {
  Block *first;
  uint32_t count;

  void push(Block *block) {
    block->next = std::exchange(first, block);
    ++count;
  }
  Block *pop() {
    --count;
    return std::exchange(first, first->next);
  }
};

// None has a destructor, so that they stay usable in exit handlers.
constinit thread_local std::array<Shelf, classes> own_shelves{};
constinit std::array<Shelf, classes> shared_shelves{};
constinit std::mutex mutex;

[[gnu::noinline]] void share(Block *block) noexcept {
  const std::lock_guard lock(mutex);
  shared_shelves[block->size_class].push(block);
}

struct Sweeper {
  ~Sweeper() {
    for (Shelf &shelf : own_shelves) {
      while (shelf.count != 0) share(shelf.pop());
    }
  }
};

[[gnu::noinline]] void sweep_at_thread_exit() noexcept { thread_local const Sweeper sweeper; }

[[gnu::noinline]] Block *fetch(uint32_t size_class) {
  sweep_at_thread_exit();
  const std::lock_guard lock(mutex);
  if (shared_shelves[size_class].count != 0) return shared_shelves[size_class].pop();
  return new (::operator new (size_t{1} << size_class)) Block{nullptr, size_class, 0};
}

}  // namespace

void *allocate(size_t bytes, size_t alignment, HandleKind kind) {
  constexpr size_t head = sizeof(Block) + sizeof(Label);
  const auto size_class = static_cast<uint32_t>(std::bit_width(head + places * alignment + bytes - 1));
  Shelf &shelf = own_shelves[size_class];
  Block *const block = shelf.count != 0 ? shelf.pop() : fetch(size_class);
  std::byte *object = reinterpret_cast<std::byte *>(block) + head + block->uses++ % places * alignment;
  object += -reinterpret_cast<uintptr_t>(object) & (alignment - 1);
  ASAN_UNPOISON_MEMORY_REGION(object - sizeof(Label), sizeof(Label) + bytes);
  new (object - sizeof(Label)) Label{block, static_cast<uint32_t>(kind)};
  return object;
}

void release(void *object) noexcept {
  Label &label = static_cast<Label *>(object)[-1];
  Block *const block = label.block;
  label.kind = 0;
  ASAN_POISON_MEMORY_REGION(block + 1, (size_t{1} << block->size_class) - sizeof(Block));
  Shelf &shelf = own_shelves[block->size_class];
  if (shelf.count == 0) sweep_at_thread_exit();
  shelf.count < most_on_shelf ? shelf.push(block) : share(block);
}

void raise_stale(HandleKind kind) {
  if (kind == HandleKind::request) {
    fail(COHORT_ERR_STATE,
         "the request has already ended, and this is a stale copy of its handle. A wait sets only the handle that it "
         "is given to NULL, so keep just one");
  }
  const char *name = kind == HandleKind::group     ? "group"
                     : kind == HandleKind::plan    ? "plan"
                     : kind == HandleKind::pattern ? "pattern"
                                                   : "device set";
  fail(COHORT_ERR_STATE, "the ", name,
       " has been destroyed, and this is a stale copy of its handle. Destroying sets only the handle that it is given "
       "to NULL, so drop the copies first");
}

}  // namespace cohort::handles
