// The functions that the module's interfaces call. Files that define them are compiled once for each size of integer.
//
// calls.cpp is also compiled under the names that the module of release 0.1 calls. That module's cohort_wait is C's,
// which unpacks no section, so those functions refuse sections with strides.
#pragma once

#include <cstdint>
#include <new>

#include "fortran/array_call.hpp"

#ifdef COHORT_FORTRAN_I8
#define COHORT_ENTRY(name) extern "C" COHORT_API Integer cohort_fortran_i8_##name
#elif defined(COHORT_FORTRAN_0_1)
#define COHORT_ENTRY(name) extern "C" COHORT_API Integer cohort_fortran_##name
#else
#define COHORT_ENTRY(name) extern "C" COHORT_API Integer cohort_fortran_i4_##name
#endif

namespace cohort::fortran {

#ifdef COHORT_FORTRAN_I8
using Integer = int64_t;
#else
using Integer = int;
#endif

#ifdef COHORT_FORTRAN_0_1
using ModulesCall = ContiguousCall;
#else
using ModulesCall = ArrayCall;
#endif

// The body returns a result, or throws one that has been reported.
template <class Body>
cohort_result_t result_of(Body body) noexcept {
  try {
    return body();
  } catch (const Error &error) {
    return error.result();
  } catch (const std::bad_alloc &) {
    return COHORT_ERR_MEMORY;
  }
}

template <class Call = ModulesCall, class Body>
cohort_result_t enter(const char *name, cohort_group_t group, cohort_request_t *request, Body body) noexcept {
  if (request != nullptr) *request = nullptr;
  Call call(name, group, request);
  const cohort_result_t result = result_of([&] {
    body(call);
    return COHORT_SUCCESS;
  });
  call.finish(result);
  return result;
}

}  // namespace cohort::fortran
