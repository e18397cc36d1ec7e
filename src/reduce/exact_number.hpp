// An IEEE 754 number taken apart, for the exact sums of the host and of the GPU.
#pragma once

#include "reduce/exact.hpp"
#include "reduce/formats.hpp"

namespace cohort::reduce {

template <class Format>
class Number {
 public:
  using Bits = typename Format::Bits;

  COHORT_SCALAR explicit Number(Bits bits) : bits_(bits) {}

  COHORT_SCALAR unsigned sign() const { return bits_ >> Format::sign_bit; }
  COHORT_SCALAR unsigned sign_and_exponent() const { return bits_ >> Format::fraction_bits; }
  COHORT_SCALAR unsigned exponent() const { return sign_and_exponent() & Format::top_exponent; }
  // With no branch, since zeros may lie anywhere in an array.
  COHORT_SCALAR uint64_t significand() const {
    return fraction() + (exponent() != 0 ? Bits{Format::hidden_bit} : fraction());
  }

  COHORT_SCALAR bool is_finite() const { return exponent() != Format::top_exponent; }
  COHORT_SCALAR bool is_nan() const { return !is_finite() && fraction() != 0; }
  COHORT_SCALAR bool is_zero() const { return significand() == 0; }

 private:
  COHORT_SCALAR Bits fraction() const { return bits_ & (Format::hidden_bit - 1); }

  Bits bits_;
};

}  // namespace cohort::reduce
