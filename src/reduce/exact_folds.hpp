// Adds terms of like magnitude to an exact sum with the processor's vectors of floating-point numbers.
#pragma once

#include "reduce/exact.hpp"

namespace cohort::reduce {

// How many terms are judged together.
inline constexpr size_t terms_in_a_block = 512;

// Adds the leading terms and gives their number. It stops at a block whose terms span too wide a range, come near the
// ends of a double's range or aren't finite. It sets no marks.
using FoldAdder = size_t (*)(ExactSum &sum, const Terms &terms);

size_t add_by_avx2_folds(ExactSum &sum, const Terms &terms);
size_t add_by_avx512_folds(ExactSum &sum, const Terms &terms);

// That of the fastest instruction set that this processor has, or NULL.
extern FoldAdder best_fold_adder;

// A few terms are cheaper one by one.
inline size_t add_by_folds(ExactSum &sum, const Terms &terms) {
  return terms.count < 8 || best_fold_adder == nullptr ? 0 : best_fold_adder(sum, terms);
}

}  // namespace cohort::reduce
