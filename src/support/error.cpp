#include "support/error.hpp"

#include <array>
#include <cstdio>
#include <new>

#include "support/refusal.hpp"

namespace cohort {
namespace {

// A fixed buffer, so that running out of memory can be reported too.
thread_local std::array<char, 1024> last_message;

// Made in advance, since it is needed when memory has run out. Copying an Error doesn't allocate.
const Error &out_of_memory() {
  static const Error &error = *new Error(COHORT_ERR_MEMORY, "out of memory");
  return error;
}
// A module has its own, and may be loaded when memory is short. An exception here would end the process.
[[maybe_unused]] const Error *const made_at_start = []() noexcept -> const Error * {
  try {
    return &out_of_memory();
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}();

Error translate_current() {
  try {
    throw;
  } catch (const Error &error) {
    if (error.result() == COHORT_ERR_ARGUMENT && cause_of_spoilt_call != nullptr)
      return {COHORT_ERR_ARGUMENT, cause_of_spoilt_call};
    return error;
  } catch (const std::bad_alloc &) {
    return out_of_memory();
  } catch (const std::length_error &) {
    return out_of_memory();
  } catch (const std::exception &error) {
    return {COHORT_ERR_STATE, concat("unexpected exception: ", error.what())};
  } catch (...) {
    return {COHORT_ERR_STATE, "unexpected exception"};
  }
}

}  // namespace

Error current_error() noexcept {
  try {
    return translate_current();
  } catch (...) {
    return out_of_memory();
  }
}

cohort_result_t record_current_error(const char *function) noexcept {
  const Error error = current_error();
  std::snprintf(last_message.data(), last_message.size(), "%s: %s", function, error.what());
  return error.result();
}

const char *last_error() noexcept { return last_message.data(); }

}  // namespace cohort
