#include "support/quarantine.hpp"

#include <atomic>
#include <new>

namespace cohort {

// The list keeps the memory reachable, so that leak checkers don't report it.
void quarantine(const void *memory) noexcept {
  struct Entry {
    const void *memory;
    Entry *next;
  };
  static std::atomic<Entry *> newest;
  if (memory == nullptr) return;
  if (auto *entry = new (std::nothrow) Entry{memory, nullptr}) entry->next = newest.exchange(entry);
}

}  // namespace cohort
