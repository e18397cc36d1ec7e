// The entry point through which language bindings report what they refuse.
#include <utility>

#include "support/error.hpp"
#include "support/refusal.hpp"

cohort_result_t cohort_refuse(const char *function, const char *cause, cohort_result_t (*spoilt_call)(void *context),
                              void *context) {
  using namespace cohort;
  if (function == nullptr || cause == nullptr)
    return guarded(__func__, [] { fail(COHORT_ERR_ARGUMENT, "function or cause is NULL"); });
  if (spoilt_call != nullptr) {
    const char *const outer = std::exchange(cause_of_spoilt_call, cause);
    const cohort_result_t result = spoilt_call(context);
    cause_of_spoilt_call = outer;
    if (result != COHORT_SUCCESS) return result;
  }
  return guarded(function, [&] { fail(COHORT_ERR_ARGUMENT, cause); });
}
