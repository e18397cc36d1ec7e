// Checks of the library's own invariants. They cost nothing unless the build has --enable-assertions.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace cohort {

#ifdef COHORT_ASSERTIONS
inline constexpr bool checks_assertions = true;
#else
inline constexpr bool checks_assertions = false;
#endif

[[noreturn, gnu::cold]] inline void fail_assertion(const char *condition, const char *file, int line) {
  std::fprintf(stderr, "cohort: %s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

}  // namespace cohort

// The condition is compiled in every build, so it can't go stale. It must have no side effect.
#define COHORT_ASSERT(condition)                                    \
  (!cohort::checks_assertions || (condition) ? static_cast<void>(0) \
                                             : cohort::fail_assertion(#condition, __FILE__, __LINE__))
