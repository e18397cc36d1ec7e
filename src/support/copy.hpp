// Copies that mind the caches. Each takes NULL with a size of 0.
#pragma once

#include <cstddef>
#include <cstring>

#include "support/cache_line.hpp"
#include "support/spin.hpp"

// The sanitizers can't see what inline assembly and non-temporal stores touch, so their builds use plain copies.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define COHORT_HAS_STREAMING_STORES
#include <emmintrin.h>
#endif

namespace cohort {

// Like memcpy, but a tiny copy makes no call.
[[gnu::always_inline]] inline void copy_bytes(std::byte *to, const std::byte *from, size_t bytes) {
  if (bytes - 8 <= 8) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes != 0) {
    std::memcpy(to, from, bytes);
  }
}

// A copy that claims whole lines without first reading them, where the processor has one.
void copy_whole_lines(std::byte *to, const std::byte *from, size_t bytes);

// A copy into shared memory, whose lines other cores have read. Vector stores would fetch each line back first, which
// takes up to four times as long.
[[gnu::always_inline]] inline void copy_in(std::byte *to, const std::byte *from, size_t bytes) {
  if (bytes >= 1024) return copy_whole_lines(to, from, bytes);
  copy_bytes(to, from, bytes);
}

// Starts taking lines from the cores that have read them, so that this overlaps the work before the next write.
// More than 2 KiB are left alone, since copy_in takes those faster.
[[gnu::always_inline]] inline void prepare_to_write(const void *start, size_t bytes) {
  if (bytes > 2048) return;
  for (size_t at = 0; at < bytes; at += line_bytes) {
    const char *const line = static_cast<const char *>(start) + at;
#ifdef __x86_64__
    asm("prefetchw %0" : : "m"(*line));  // The builtin would give a prefetch for reading.
#else
    __builtin_prefetch(line, 1);
#endif
  }
}

// A copy whose lines go to main memory without being fetched from there. Other threads may see its stores out of order
// until finish_copies().
void copy_past_caches(std::byte *to, const std::byte *from, size_t bytes);
void finish_copies();

inline constexpr size_t word_bytes = 16;
// One word of such a copy, to an address that is a multiple of its size.
[[gnu::always_inline]] inline void store_word(std::byte *to, const std::byte *from) {
#ifdef COHORT_HAS_STREAMING_STORES
  _mm_stream_si128(reinterpret_cast<__m128i *>(to), _mm_loadu_si128(reinterpret_cast<const __m128i *>(from)));
#else
  std::memcpy(to, from, word_bytes);
#endif
}

}  // namespace cohort
