// An exact sum with only the digits that are in use, which is how sums travel if they fit.
#pragma once

#include "reduce/exact.hpp"
#include "reduce/reduction.hpp"

namespace cohort::reduce {

// It holds 8 neighbouring digits and one for their carries. That is enough for a solver's dot products, and is small
// enough to travel in the cache line of a call's flag. Sums that reach further together make one that doesn't fit. That
// depends only on the lowest and the highest digit of any of them, and so not on the order of their addition.
class ShortSum {
 public:
  ShortSum() = default;
  explicit ShortSum(const ExactSum &sum);
  // From a packed sum.
  ShortSum(Window window, const int64_t *words);

  // Adds them as opaque elements.
  static Reduction addition();

  bool fits() const { return highest_ < lowest_ + most_digits; }
  // As round_packed. It must fit.
  void round(cohort_dtype_t dtype, void *result) const;

 private:
  static constexpr int most_digits = 8;
  static_assert(ExactSum::digit_count + most_digits < UINT8_MAX);

  void add(const ShortSum &other);

  // From the lowest on, each between -2^31 and 2^31. Zeros if it doesn't fit.
  std::array<int32_t, most_digits + 1> digits_{};
  // With no digits, the lowest is the greater.
  uint8_t lowest_ = ExactSum::digit_count;
  uint8_t highest_ = 0;
  uint16_t marks_ = 0;
};
static_assert(sizeof(ShortSum) == 40);

}  // namespace cohort::reduce
