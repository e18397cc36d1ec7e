// Failures travel as exceptions inside the library, and become results at its C boundaries.
#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

#include "cohort.h"
#include "support/text.hpp"

namespace cohort {

class Error : public std::runtime_error {
 public:
  Error(cohort_result_t result, const std::string &message) : std::runtime_error(message), result_(result) {}
  cohort_result_t result() const { return result_; }
  void set_result(cohort_result_t result) { result_ = result; }

 private:
  cohort_result_t result_;
};

constexpr bool breaks_group(cohort_result_t result) { return result >= COHORT_ERR_MISMATCH; }

// The message gives the cause and, where there is one, the remedy. The entry point adds its own name.
// The parts come by value, so that a caller on the short path needn't keep them in memory.
template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param)
[[noreturn, gnu::cold, gnu::noinline]] void fail(cohort_result_t result, Parts... parts) {
  throw Error(result, concat(parts...));
}

// The exception being handled, whatever its type. Call it only inside a catch block.
Error current_error() noexcept;

// Keeps the exception being handled for cohort_last_error, under the name of the function that failed.
cohort_result_t record_current_error(const char *function) noexcept;
// The same for an entry point of the library, which then also does what COHORT_ERRORS says.
cohort_result_t report_current_error(const char *function) noexcept;

const char *last_error() noexcept;

// Runs the body of a C entry point.
template <class Body>
[[gnu::always_inline]] inline cohort_result_t guarded(const char *function, Body &&body) noexcept {
  try {
    body();
    return COHORT_SUCCESS;
  } catch (...) {
    return report_current_error(function);
  }
}

// What a pointer argument points to.
template <class T>
T &required(T *pointer, const char *name) {
  if (pointer == nullptr) fail(COHORT_ERR_ARGUMENT, name, " is NULL");
  return *pointer;
}

// The int in a C enum from the caller. C allows any value there, and C++ doesn't.
template <class Enum>
int enum_value(const Enum &value) {
  static_assert(sizeof(Enum) == sizeof(int));
  int number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

}  // namespace cohort
