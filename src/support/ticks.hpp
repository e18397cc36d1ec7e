// A clock that is cheap enough for every call, and only as exact as a rule of thumb needs.
#pragma once

#include <chrono>
#include <cstdint>

namespace cohort {

#if defined(__x86_64__)

inline uint64_t ticks() { return __builtin_ia32_rdtsc(); }
// The counter runs at the processor's nominal rate, which is 2 GHz or somewhat more.
inline uint64_t ticks_in(uint64_t microseconds) { return 2000 * microseconds; }

#elif defined(__aarch64__)

inline uint64_t ticks() {
  uint64_t count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
}
inline uint64_t ticks_in(uint64_t microseconds) {
  uint64_t per_second = 0;
  asm("mrs %0, cntfrq_el0" : "=r"(per_second));
  return per_second * microseconds / 1000000;
}

#else

inline uint64_t ticks() { return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count()); }
inline uint64_t ticks_in(uint64_t microseconds) {
  return static_cast<uint64_t>(std::chrono::steady_clock::duration(std::chrono::microseconds(microseconds)).count());
}

#endif

}  // namespace cohort
