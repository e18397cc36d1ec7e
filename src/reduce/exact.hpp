// Sums without rounding, in a fixed-point number that holds any sum of up to 2^64 products of doubles.
//
// The rounding mode and flush-to-zero change nothing, and no exception flag is raised.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cohort.h"

namespace cohort::reduce {

// The terms x[i], or x[i] y[i] unless y is null. The type is COHORT_FLOAT32 or COHORT_FLOAT64.
struct Terms {
  const void *x = nullptr;
  const void *y = nullptr;
  size_t count = 0;
  cohort_dtype_t dtype = 0;

  Terms from(size_t first) const;
};

// The digits that sums of one type, with or without products, can reach. Only those are sent.
//
// A packed sum is those digits and the marks. Adding the packed sums of up to 2^31 ranks word by word, as int64, gives
// the packed sum of all their terms.
struct Window {
  size_t first = 0;
  size_t digits = 0;

  static Window of(cohort_dtype_t dtype, bool products);
  static Window whole() { return of(COHORT_FLOAT64, true); }
  size_t packed_words() const;
};

// All zero bytes are an empty sum. It lives inside the program's cohort_accumulator_t.
class [[gnu::may_alias]] ExactSum {
 public:
  static constexpr int digit_bits = 32;
  static constexpr size_t digit_count = 134;
  static constexpr int unit_exponent = -2150;  // of the lowest bit

  // Marks record the terms that digits can't hold. A NaN sets the marks of both infinities. A sum is -0 if it has no
  // other term than -0.
  enum Mark { plus_infinity, minus_infinity, other_term, minus_zero, mark_count };

  void add(const Terms &terms);
  void add(const ExactSum &other);
  // Adds all digits and then the marks, as a packed sum has them. A digit may be as large as 2^61.
  void add_words(const int64_t *words);

  // Adds or subtracts magnitude * 2^(position + unit_exponent).
  void add(uint64_t magnitude, unsigned position, bool is_negative) {
    const unsigned shift = position % digit_bits;
    const uint64_t upper = magnitude >> 1 >> (digit_bits - 1 - shift);
    const int64_t sign = is_negative ? -1 : 1;
    const size_t digit = position / digit_bits;
    digits_[digit] += sign * static_cast<uint32_t>(magnitude << shift);
    digits_[digit + 1] += sign * static_cast<uint32_t>(upper);
    digits_[digit + 2] += sign * static_cast<uint32_t>(upper >> digit_bits);
    note_additions(1);
  }
  // The same for less than 2^62 with its sign.
  void add_signed(int64_t value, int position) {
    const auto digit = static_cast<size_t>(position) / digit_bits;
    const unsigned shift = static_cast<unsigned>(position) % digit_bits;
    const int64_t upper = value >> (digit_bits - shift);
    digits_[digit] += static_cast<uint32_t>(static_cast<uint64_t>(value) << shift);
    digits_[digit + 1] += static_cast<uint32_t>(upper);
    digits_[digit + 2] += upper >> digit_bits;
    note_additions(1);
  }
  void mark(Mark mark) { marks_ |= uint64_t{1} << mark; }

  // False for most memory that was never initialised.
  bool is_plausible() const { return marks_ >> mark_count == 0 && additions_ < most_additions; }

  // It holds every digit that isn't zero, and their carries.
  Window window_in_use() const;
  void pack(Window window, int64_t *words) const;
  // As round_packed.
  void round(cohort_dtype_t dtype, void *result) const;

 private:
  // Each addition moves a digit by less than 2^32, so the digits of two sums can be added with no overflow.
  static constexpr uint64_t most_additions = uint64_t{1} << 29;

  void note_additions(uint64_t count) {
    additions_ += count;
    if (additions_ >= most_additions) [[unlikely]]
      carry();
  }
  void carry();

  uint64_t marks_ = 0;
  uint64_t additions_ = 0;                     // since the last carry
  std::array<int64_t, digit_count> digits_{};  // the lowest first, each with a sign of its own
};

static_assert(sizeof(ExactSum) <= sizeof(cohort_accumulator_t));
static_assert(alignof(ExactSum) <= alignof(cohort_accumulator_t));
inline ExactSum &sum_in(cohort_accumulator_t &accumulator) { return reinterpret_cast<ExactSum &>(accumulator); }
inline const ExactSum &sum_in(const cohort_accumulator_t &accumulator) {
  return reinterpret_cast<const ExactSum &>(accumulator);
}

// Writes the nearest float32 or float64 to a packed sum, with ties to even. Spoils the words.
void round_packed(Window window, int64_t *words, cohort_dtype_t dtype, void *result);

// The layout of an IEEE 754 number.
template <class Word, int FractionBits>
struct Binary {
  using Bits = Word;
  static constexpr int fraction_bits = FractionBits;
  static constexpr int sign_bit = 8 * sizeof(Bits) - 1;
  static constexpr unsigned top_exponent = (1U << (sign_bit - fraction_bits)) - 1;  // of infinity and NaN
  static constexpr int bias = top_exponent / 2;
  static constexpr Bits hidden_bit = Bits{1} << fraction_bits;
  static constexpr Bits infinity = Bits{top_exponent} << fraction_bits;
  // The unit of a significand is 2^(lowest_exponent + the exponent field), if subnormal ones are doubled.
  static constexpr int lowest_exponent = -bias - fraction_bits;
};
using Binary32 = Binary<uint32_t, 23>;
using Binary64 = Binary<uint64_t, 52>;

}  // namespace cohort::reduce
