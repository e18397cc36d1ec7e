// Rounds a packed exact sum. The host and the GPU run this same code, and so give the same bits.
#pragma once

#include "reduce/exact.hpp"
#include "reduce/formats.hpp"

namespace cohort::reduce::rounding {

inline constexpr int digit_bits = ExactSum::digit_bits;
inline constexpr int64_t radix = int64_t{1} << digit_bits;

// Lowest first. It is no std::span, whose checks a GPU can't run.
struct Digits {
  int64_t *begin;
  int64_t *end;
};

// From the lowest digit that isn't zero to the one above the highest, which has room for its carry.
COHORT_SCALAR Digits occupied(Digits all) {
  Digits used = all;
  while (used.end != all.begin && used.end[-1] == 0) --used.end;
  while (used.begin != used.end && *used.begin == 0) ++used.begin;
  if (used.end != all.end) ++used.end;
  return used;
}

// Brings each digit but the last into [least, least + radix), and keeps the value.
COHORT_SCALAR void carry_through(Digits digits, int64_t least) {
  int64_t carried = 0;
  for (int64_t *digit = digits.begin; digit != digits.end - 1; ++digit) {
    const int64_t total = *digit + carried;
    carried = (total - least) >> digit_bits;
    *digit = total - carried * radix;
  }
  digits.end[-1] += carried;
}

COHORT_SCALAR int width_of(int64_t positive) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(positive);
#else
  return 64 - __builtin_clzll(static_cast<uint64_t>(positive));
#endif
}

// A number as significand * 2^exponent. Unless it is zero, the significand's top bit is set. So is its lowest, if any
// bits were cut off.
struct Leading {
  uint64_t significand = 0;
  int exponent = 0;
  bool is_negative = false;
};

COHORT_SCALAR Leading leading_bits(Digits all, int unit_exponent) {
  Digits digits = occupied(all);
  carry_through(digits, 0);
  const bool is_negative = digits.end[-1] < 0;
  if (is_negative) {
    for (int64_t *digit = digits.begin; digit != digits.end; ++digit) *digit = -*digit;
    carry_through(digits, 0);
  }
  while (digits.end != digits.begin && digits.end[-1] == 0) --digits.end;
  if (digits.end == digits.begin) return {};

  // The top three digits have more than 64 bits.
  const ptrdiff_t count = digits.end - digits.begin;
  __extension__ unsigned __int128 head = 0;
  for (ptrdiff_t i = 1; i <= 3; ++i) head = head << digit_bits | static_cast<uint64_t>(i <= count ? digits.end[-i] : 0);
  const int spare = width_of(digits.end[-1]);
  bool is_cut = head >> spare << spare != head;
  for (ptrdiff_t i = 0; i < count - 3 && !is_cut; ++i) is_cut = digits.begin[i] != 0;
  const int head_digit = static_cast<int>(digits.end - all.begin) - 3;
  return {static_cast<uint64_t>(head >> spare) | static_cast<uint64_t>(is_cut),
          unit_exponent + head_digit * digit_bits + spare, is_negative};
}

// The bits of the nearest magnitude in the format.
template <class Format>
COHORT_SCALAR uint64_t nearest(const Leading &number) {
  const int field = number.exponent + 63 + Format::bias;
  if (field >= static_cast<int>(Format::top_exponent)) return Format::infinity;
  const int normal_field = field > 1 ? field : 1;
  const int dropped = normal_field + Format::lowest_exponent - number.exponent;
  if (dropped > 64) return 0;
  const uint64_t kept = number.significand >> (dropped - 1) >> 1;
  const uint64_t remainder = number.significand << (64 - dropped);
  constexpr uint64_t half = uint64_t{1} << 63;
  const bool goes_up = remainder > half || (remainder == half && kept % 2 == 1);
  // The hidden bit adds the missing one to the field, and rounding up may carry into it, as far as infinity.
  return (static_cast<uint64_t>(normal_field - 1) << Format::fraction_bits) + kept + (goes_up ? 1 : 0);
}

// Spoils the words. The result need not be aligned.
template <class Format>
COHORT_SCALAR void round_to(Window window, int64_t *words, void *result) {
  const int64_t *const marks = words + window.digits;
  uint64_t magnitude = 0;
  bool is_negative = false;
  if (marks[ExactSum::plus_infinity] != 0 && marks[ExactSum::minus_infinity] != 0) {
    magnitude = Format::infinity | Format::hidden_bit / 2;
  } else if (marks[ExactSum::plus_infinity] != 0 || marks[ExactSum::minus_infinity] != 0) {
    magnitude = Format::infinity;
    is_negative = marks[ExactSum::minus_infinity] != 0;
  } else {
    const Leading number = leading_bits({words, words + window.digits},
                                        ExactSum::unit_exponent + static_cast<int>(window.first) * digit_bits);
    const bool is_zero = number.significand == 0;
    magnitude = is_zero ? 0 : nearest<Format>(number);
    is_negative = is_zero ? marks[ExactSum::minus_zero] != 0 && marks[ExactSum::other_term] == 0 : number.is_negative;
  }
  const auto bits = static_cast<typename Format::Bits>(magnitude | uint64_t{is_negative} << Format::sign_bit);
  __builtin_memcpy(result, &bits, sizeof bits);
}

}  // namespace cohort::reduce::rounding
