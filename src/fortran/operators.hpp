// The types and operators that the module makes for reductions. Each lasts as long as the process.
#pragma once

#include <cstddef>

#include "fortran/arrays.hpp"

namespace cohort::fortran {

// 0 if the library can't make it.
cohort_dtype_t opaque_type(size_t bytes);

bool is_users(cohort_op_t op);

// Minloc and maxloc take pairs of one type, value and index, as MPI's do in Fortran. The library's own indices are
// always 64-bit integers.
struct PairReduction {
  cohort_dtype_t dtype = 0;  // 0 if there are no pairs of that type
  cohort_op_t op = 0;
};
PairReduction pair_reduction(cohort_dtype_t element, cohort_op_t op);

}  // namespace cohort::fortran
