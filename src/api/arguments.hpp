// Checks that the entry points share. Each throws COHORT_ERR_ARGUMENT.
#pragma once

#include <cstddef>
#include <cstdint>

#include "support/error.hpp"

namespace cohort::api {

// The bytes in `count` items of `size` bytes. No buffer is larger than PTRDIFF_MAX.
inline size_t bytes_of(size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX) [[unlikely]] {
    fail(COHORT_ERR_ARGUMENT, "a size of ", count, " times ", size, " bytes overflows; is a count negative?");
  }
  return bytes;
}

inline uintptr_t address(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// MPI_IN_PLACE is 1 in Open MPI and the standard ABI, and -1 in MPICH, so one comparison finds it and NULL.
inline void require_buffer(const void *buffer, size_t bytes, const char *name) {
  if (address(buffer) + 1 <= 2 && bytes != 0) [[unlikely]] {
    if (buffer == nullptr) fail(COHORT_ERR_ARGUMENT, name, " is NULL, but must hold ", bytes, " bytes");
    fail(COHORT_ERR_ARGUMENT, name,
         " is MPI_IN_PLACE, which Cohort doesn't take. To work in place, pass the same pointer as send and recv; where "
         "one has a block for each rank, pass this rank's own block of it as the other");
  }
}

inline void require_rank(int rank, int size, const char *name) {
  if (rank < 0 || rank >= size) [[unlikely]] {
    fail(COHORT_ERR_ARGUMENT, name, " is ", rank, ", but the group's ranks are 0 to ", size - 1);
  }
}

inline bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes) {
  return a_bytes != 0 && b_bytes != 0 && address(a) < address(b) + b_bytes && address(b) < address(a) + a_bytes;
}

}  // namespace cohort::api
