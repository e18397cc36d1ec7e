// The arithmetic of each operator, on one value at a time. This header also compiles as CUDA device code.
//
// A method lifts each rank's value to a Partial, combines partials, and finishes the last one into a value. It is
// `plain` if lifting and finishing change nothing.
#pragma once

#include <cstdint>
#include <type_traits>

#include "reduce/formats.hpp"

namespace cohort::reduce {

template <class T>
struct Plain {
  using Partial = T;
  static constexpr bool plain = true;
  static constexpr bool has_identity = true;
  COHORT_SCALAR static T lift(T value, double /*factor*/) { return value; }
  COHORT_SCALAR static T finish(T partial, int /*ranks*/) { return partial; }
};

// Integers as unsigned ones that are never promoted to int, so that arithmetic on them wraps.
template <class T>
COHORT_SCALAR auto wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value) + 0U;
  } else {
    return value;
  }
}

template <class T>
struct Sum : Plain<T> {
  COHORT_SCALAR static T identity() { return 0; }
  COHORT_SCALAR static T combine(T left, T right) { return static_cast<T>(wrapping(left) + wrapping(right)); }
};

template <class T>
struct Product : Plain<T> {
  COHORT_SCALAR static T identity() { return 1; }
  COHORT_SCALAR static T combine(T left, T right) { return static_cast<T>(wrapping(left) * wrapping(right)); }
};

template <class T>
struct ComplexProduct : Plain<Pair<T>> {
  COHORT_SCALAR static Pair<T> identity() { return {1, 0}; }
  COHORT_SCALAR static Pair<T> combine(Pair<T> left, Pair<T> right) {
    return {left.first * right.first + negated(left.second) * right.second,
            left.first * right.second + left.second * right.first};
  }

 private:
  // GCC 12 fuses a product into a subtraction beside an addition in spite of -ffp-contract=off, and so rounds
  // differently where the processor has that instruction. Negating by the bits hides the subtraction from it.
  COHORT_SCALAR static T negated(T value) {
    return same_bits<T>(same_bits<typename FormatOf<T>::Stored>(value) ^ FormatOf<T>::sign);
  }
};

template <class T>
struct PremultipliedSum : Sum<T> {
  static constexpr bool plain = false;
  COHORT_SCALAR static T lift(T value, double factor) { return value * static_cast<T>(factor); }
};

// For integers, and for floats whose sum cannot overflow T.
template <class T>
struct Mean : Sum<T> {
  static constexpr bool plain = false;
  static constexpr bool has_identity = false;
  COHORT_SCALAR static T finish(T sum, int ranks) {
    // A float with more digits than the integer truncates to the same quotient, and its division vectorises.
    using Wide = std::conditional_t<sizeof(T) <= 2, float, double>;
    using Quotient = std::conditional_t<std::is_integral_v<T> && sizeof(T) <= 4, Wide, T>;
    return static_cast<T>(static_cast<Quotient>(sum) / static_cast<Quotient>(ranks));
  }
};

// Keeps the plain sum, which loses nothing on subnormals, and a scaled one, which no number of ranks can overflow.
template <class T>
struct WideRangeMean {
  using Partial = Pair<T>;
  static constexpr bool plain = false;
  static constexpr bool has_identity = false;
  static constexpr T scale = 0x1p32;

  COHORT_SCALAR static Partial lift(T value, double /*factor*/) { return {value, value * (1 / scale)}; }
  // The program may trap overflows. So a plain sum that would overflow, as the sum of the halves shows, is made a quiet
  // NaN beforehand.
  COHORT_SCALAR static Partial combine(Partial left, Partial right) {
    using Format = FormatOf<T>;
    using Bits = typename Format::Stored;
    constexpr Bits top_binade = Format::greatest & (Format::greatest << 1);
    const Bits half = same_bits<Bits>(left.first * T{0.5} + right.first * T{0.5}) & Format::magnitude;
    const Bits overflows = 0 - ((top_binade - 1 - half) >> (Format::width - 1));
    return {same_bits<T>(same_bits<Bits>(left.first) | (Format::nan & overflows)) + right.first,
            left.second + right.second};
  }
  COHORT_SCALAR static T finish(Partial sums, int ranks) {
    using Format = FormatOf<T>;
    const bool finite = (same_bits<typename Format::Stored>(sums.first) & Format::magnitude) < Format::greatest;
    return (finite ? sums.first : sums.second) / static_cast<T>(ranks) * (finite ? 1 : scale);
  }
};

enum class End { least, greatest };

template <class T, End Wanted>
struct IntegerExtreme : Plain<T> {
  COHORT_SCALAR static T identity() {
    constexpr auto highest = static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + std::is_signed_v<T>));
    return Wanted == End::least ? highest : static_cast<T>(~highest);
  }
  COHORT_SCALAR static T canonical(T value) { return value; }
  COHORT_SCALAR static T combine(T left, T right) {
    return (Wanted == End::least ? right < left : right > left) ? right : left;
  }
};

// Works on the bits, so it needs no conversion, puts -0 below +0, and raises no floating-point exception.
template <class Format, End Wanted>
struct FloatExtreme : Plain<typename Format::Stored> {
  using Bits = typename Format::Stored;
  using Signed = std::make_signed_t<Bits>;

  COHORT_SCALAR static Bits identity() { return Format::greatest | (Wanted == End::least ? 0 : Format::sign); }
  COHORT_SCALAR static Bits canonical(Bits bits) { return unless_nan(bits & Format::magnitude, bits); }
  COHORT_SCALAR static Bits combine(Bits left, Bits right) {
    const Bits low = left < right ? left : right;
    const Bits high = left < right ? right : left;
    // The floats' order is that of their bits if both are positive, and otherwise the reverse.
    const bool reversed = static_cast<Signed>(high) < 0;
    const Bits winner = reversed == (Wanted == End::least) ? high : low;
    const Bits left_size = left & Format::magnitude;
    const Bits right_size = right & Format::magnitude;
    return unless_nan(left_size < right_size ? right_size : left_size, winner);
  }

 private:
  // A mask rather than a choice, or GCC would copy the code that follows for each outcome, and vectorise every copy.
  COHORT_SCALAR static Bits unless_nan(Bits size, Bits bits) {
    const auto mask = static_cast<Bits>(static_cast<Signed>(Format::greatest - size) >> (Format::width - 1));
    return (bits & ~mask) | (Format::nan & mask);
  }
};

// An extreme value with its index. A tie goes to the lower index.
template <class Extreme>
struct Located : Plain<Pair<typename Extreme::Partial, int64_t>> {
  using Entry = Pair<typename Extreme::Partial, int64_t>;
  COHORT_SCALAR static Entry identity() { return {Extreme::identity(), INT64_MAX}; }
  COHORT_SCALAR static Entry combine(Entry left, Entry right) {
    const auto winner = Extreme::combine(left.first, right.first);
    const int64_t from_left = Extreme::canonical(left.first) == winner ? left.second : INT64_MAX;
    const int64_t from_right = Extreme::canonical(right.first) == winner ? right.second : INT64_MAX;
    return {winner, from_left < from_right ? from_left : from_right};
  }
};

template <class T>
struct And : Plain<T> {
  COHORT_SCALAR static T identity() { return static_cast<T>(~T{0}); }
  COHORT_SCALAR static T combine(T left, T right) { return left & right; }
};

template <class T>
struct Or : Plain<T> {
  COHORT_SCALAR static T identity() { return 0; }
  COHORT_SCALAR static T combine(T left, T right) { return left | right; }
};

template <class T>
struct Xor : Plain<T> {
  COHORT_SCALAR static T identity() { return 0; }
  COHORT_SCALAR static T combine(T left, T right) { return left ^ right; }
};

// A bitwise method on truth values. It isn't plain, so that even a single rank's result is 0 or 1.
template <class Bitwise>
struct Logical : Bitwise {
  using T = typename Bitwise::Partial;
  static constexpr bool plain = false;
  COHORT_SCALAR static T lift(T value, double /*factor*/) { return value != 0 ? 1 : 0; }
  COHORT_SCALAR static T identity() { return Bitwise::identity() & 1; }
};

}  // namespace cohort::reduce
