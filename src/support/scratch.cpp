#include "support/scratch.hpp"

#include <atomic>

namespace cohort {

void Scratch::quarantine() noexcept {
  // The list keeps the memory reachable, which tells leak checkers that this is meant.
  struct Forsaken {
    std::byte *memory;
    Forsaken *next;
  };
  static std::atomic<Forsaken *> newest;
  std::byte *memory = memory_.release();
  capacity_ = 0;
  if (auto *entry = new (std::nothrow) Forsaken{memory, nullptr}) entry->next = newest.exchange(entry);
}

}  // namespace cohort
