// Memory that is never freed, because a transfer or a kernel that the library has abandoned may still touch it. Neither
// MPI nor CUDA can call such work off, and memory that was handed out again would be overwritten at some later time.
#pragma once

#include <utility>

namespace cohort {

// The caller gives the memory up. NULL is ignored.
void quarantine(const void *memory) noexcept;

// The same for the elements of a vector, which is left empty.
template <class Vector>
void quarantine_elements(Vector &vector) noexcept {
  union NeverDestroyed {
    Vector owner;
    ~NeverDestroyed() {}
  } kept{std::move(vector)};
  quarantine(kept.owner.data());
}

}  // namespace cohort
