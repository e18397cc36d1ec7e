// Adds terms of like magnitude to an exact sum with the processor's vectors of floating-point numbers.
#pragma once

#include "reduce/exact.hpp"

namespace cohort::reduce {

// How many terms are judged together.
inline constexpr size_t terms_in_a_block = 512;

// Adds the leading terms and gives their number. It stops at a block whose terms span too wide a range, come near the
// ends of a double's range or aren't finite, and before the last few. On a processor without AVX2 it adds none.
// It sets no marks.
size_t add_by_folds(ExactSum &sum, const Terms &terms);

}  // namespace cohort::reduce
