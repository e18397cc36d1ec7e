// For calls of Cohort's whose failure a tool can only report.
#pragma once

#include <stdexcept>

#include "cohort.h"

namespace cohort {

inline void require(cohort_result_t result) {
  if (result != COHORT_SUCCESS) throw std::runtime_error(cohort_last_error());
}

}  // namespace cohort
