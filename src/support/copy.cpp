#include "support/copy.hpp"

#ifdef COHORT_HAS_STREAMING_STORES
#include <cpuid.h>
#include <immintrin.h>

#include <algorithm>
#include <cstdint>

namespace cohort {
namespace {

bool has_fast_strings() {
  constexpr unsigned enhanced_rep_movsb = 1U << 9;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  return __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) != 0 && (ebx & enhanced_rep_movsb) != 0;
}

const bool strings_are_fast = has_fast_strings();
const bool has_avx = __builtin_cpu_supports("avx");

[[gnu::target("avx")]] void stream(std::byte *to, const std::byte *from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(__m256i)) {
    _mm256_stream_si256(reinterpret_cast<__m256i *>(to + at),
                        _mm256_loadu_si256(reinterpret_cast<const __m256i *>(from + at)));
  }
}

}  // namespace

// A later store is not seen before the stores of a string instruction, so a release store publishes them.
void copy_whole_lines(std::byte *to, const std::byte *from, size_t bytes) {
  if (!strings_are_fast) return copy_bytes(to, from, bytes);
  asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

void copy_past_caches(std::byte *to, const std::byte *from, size_t bytes) {
  if (!has_avx) return copy_bytes(to, from, bytes);
  size_t done = std::min(bytes, -reinterpret_cast<uintptr_t>(to) % line_bytes);
  copy_bytes(to, from, done);
  const size_t lines = (bytes - done) / line_bytes * line_bytes;
  stream(to + done, from + done, lines);
  done += lines;
  copy_bytes(to + done, from + done, bytes - done);
}

void finish_copies() { _mm_sfence(); }

}  // namespace cohort

#else

namespace cohort {

void copy_whole_lines(std::byte *to, const std::byte *from, size_t bytes) { copy_bytes(to, from, bytes); }
void copy_past_caches(std::byte *to, const std::byte *from, size_t bytes) { copy_bytes(to, from, bytes); }
void finish_copies() {}

}  // namespace cohort

#endif
