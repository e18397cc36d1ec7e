// A fold is a double that starts at 1.5 times a power of two. That is so much larger than the terms that its exponent
// never changes, so its significand counts in a fixed unit. Adding a term to it rounds the term to that unit, and two
// subtractions give back what was rounded off, exactly. That rest goes to the next fold, whose unit is smaller. A block
// gets enough folds to leave no rest, and then their significands go to the digits as integers.
//
// A product of doubles is two terms: its rounded value, and the error of that, which a fused multiply-add gives.
//
// Each instruction set has a source file that defines COHORT_TARGET and `Vectors`, and then includes this. As in
// kernel_loops.hpp, all of it is private to that file.
#pragma once

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <utility>

#include "reduce/exact_folds.hpp"

namespace cohort::reduce {
namespace {

using Doubles = Vectors::Doubles;
constexpr size_t width = sizeof(Doubles) / sizeof(double);
using Integers [[gnu::vector_size(sizeof(Doubles))]] = int64_t;
using Halves [[gnu::vector_size(sizeof(Doubles))]] = uint32_t;

// A lane adds at most 2^7 terms, which must move a fold by less than half of its power of two.
constexpr int headroom = 9;
static_assert(terms_in_a_block / width <= 1 << (headroom - 2));
constexpr int fold_bits = Binary64::fraction_bits + 1 - headroom;
constexpr int most_folds = 6;
// Between these exponents of the terms, every fold and every error of a product is a normal number.
constexpr int least_exponent = -800;
constexpr int greatest_exponent = 1000;

// While it lasts, arithmetic rounds to nearest, keeps subnormals and traps nothing. It leaves no exception flag.
class DefaultMode {
 public:
  DefaultMode() {
    if ((before_ & ~flags) != usual) _mm_setcsr(usual);
  }
  DefaultMode(const DefaultMode &) = delete;
  ~DefaultMode() {
    if (_mm_getcsr() != before_) _mm_setcsr(before_);
  }

 private:
  static constexpr unsigned flags = 0x3f;
  static constexpr unsigned usual = 0x1f80;

  unsigned before_ = _mm_getcsr();
};

// Keeps a compiler that reassociates, as some do by default, from cancelling a rounding.
[[COHORT_TARGET, gnu::always_inline]] inline Doubles rounded(Doubles value) {
  asm("" : "+v"(value));
  return value;
}

// The exponents of the greatest term and of the least that isn't zero. With only zeros, the least is the greater.
struct Range {
  int least, greatest;
};

// The exponents lie in the upper halves of the lanes, for which every instruction set has a minimum and a maximum.
class Extremes {
 public:
  // A product that has underflowed to zero counts as tiny.
  template <bool is_product>
  [[COHORT_TARGET, gnu::always_inline]] void take(Doubles x, Doubles y) {
    const auto size = reinterpret_cast<Integers>(is_product ? x * y : x) & INT64_MAX;
    const auto all = reinterpret_cast<Halves>(size);
    const auto not_zero = reinterpret_cast<Halves>(size | (is_product ? (x == 0) | (y == 0) : x == 0));
    least_ = not_zero < least_ ? not_zero : least_;
    greatest_ = all > greatest_ ? all : greatest_;
  }

  [[COHORT_TARGET, gnu::always_inline]] Range range() const {
    uint32_t least = UINT32_MAX;
    uint32_t greatest = 0;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < width; ++lane) {
      least = std::min(least, uint32_t{least_[2 * lane + 1]});
      greatest = std::max(greatest, uint32_t{greatest_[2 * lane + 1]});
    }
    constexpr int shift = Binary64::fraction_bits - 32;
    return {static_cast<int>(least >> shift) - Binary64::bias, static_cast<int>(greatest >> shift) - Binary64::bias};
  }

  [[COHORT_TARGET, gnu::always_inline]] Extremes() : least_(~Halves{}), greatest_{} {}

 private:
  Halves least_, greatest_;
};

template <class T, bool is_product>
class Block {
 public:
  [[COHORT_TARGET, gnu::noinline]] static size_t add_all(ExactSum &sum, const Terms &terms) {
    size_t done = 0;
    while (done < terms.count) {
      const Block block(terms, done, std::min(terms.count - done, terms_in_a_block));
      if (!block.add_to(sum)) break;
      done += block.count_;
    }
    return done;
  }

 private:
  static constexpr bool has_errors = is_product && sizeof(T) == sizeof(double);
  // Of a term. Two floats have an exact product in a double.
  static constexpr int precision = sizeof(T) == sizeof(double) ? 53 : is_product ? 48 : 24;

  Block(const Terms &terms, size_t first, size_t count)
      : x_(static_cast<const T *>(terms.x) + first),
        y_(is_product ? static_cast<const T *>(terms.y) + first : x_),
        count_(count) {}

  [[COHORT_TARGET, gnu::always_inline]] Range range() const {
    Extremes extremes;
    size_t i = 0;
    for (; i + width <= count_; i += width) extremes.take<is_product>(Vectors::load(x_ + i), Vectors::load(y_ + i));
    if (i < count_) extremes.take<is_product>(Vectors::load(x_ + i, count_ - i), Vectors::load(y_ + i, count_ - i));
    return extremes.range();
  }

  // For terms of at most 2^bound.
  template <int count>
  class Folds {
   public:
    [[COHORT_TARGET, gnu::always_inline]] explicit Folds(int bound) : bound_(bound) {
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) folds_[fold] = reinterpret_cast<Doubles>(Integers{} + start(fold));
    }

    [[COHORT_TARGET, gnu::always_inline]] void add(Doubles rest) {
      const Doubles one = rounded(Doubles{} + 1);
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) {
        const Doubles before = folds_[fold];
        folds_[fold] = rounded(before + rest);
        // As a multiply-add, since some processors have other ports for those.
        rest = rounded(Vectors::multiply_add(rounded(before - folds_[fold]), one, rest));
      }
    }

    [[COHORT_TARGET, gnu::always_inline]] void empty_into(ExactSum &sum) const {
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) {
        sum.add_signed(
            Vectors::add_lanes(reinterpret_cast<Doubles>(reinterpret_cast<Integers>(folds_[fold]) - start(fold))),
            exponent(fold) - Binary64::fraction_bits - ExactSum::unit_exponent);
      }
    }

   private:
    int exponent(int fold) const { return bound_ + headroom - fold * fold_bits; }
    int64_t start(int fold) const {
      return int64_t{2 * (exponent(fold) + Binary64::bias) + 1} << (Binary64::fraction_bits - 1);
    }

    Doubles folds_[count];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the type's attributes
    int bound_;
  };

  template <int count>
  [[COHORT_TARGET, gnu::always_inline]] static void add_terms(Folds<count> &values, Folds<count> &errors, Doubles x,
                                                              Doubles y) {
    const Doubles term = is_product ? rounded(x * y) : x;
    values.add(term);
    if constexpr (has_errors) errors.add(Vectors::multiply_add(x, y, -term));
  }

  template <int count>
  [[COHORT_TARGET]] void add_in_folds(ExactSum &sum, int greatest) const {
    Folds<count> values(greatest + 1);
    Folds<count> errors(greatest - precision);
    size_t i = 0;
    for (; i + width <= count_; i += width) {
      // The next block's range is found in a loop that is too short to hide the wait for memory.
      __builtin_prefetch(x_ + i + terms_in_a_block);
      if constexpr (is_product) __builtin_prefetch(y_ + i + terms_in_a_block);
      add_terms(values, errors, Vectors::load(x_ + i), Vectors::load(y_ + i));
    }
    if (i < count_) add_terms(values, errors, Vectors::load(x_ + i, count_ - i), Vectors::load(y_ + i, count_ - i));
    values.empty_into(sum);
    if constexpr (has_errors) errors.empty_into(sum);
  }

  // Says whether the block is suitable.
  [[COHORT_TARGET, gnu::always_inline]] bool add_to(ExactSum &sum) const {
    const auto [least, greatest] = range();
    if (greatest > greatest_exponent || least < least_exponent) return false;
    if (least > greatest) return true;
    static constexpr auto adders = []<int... fewer>(std::integer_sequence<int, fewer...>) {
      return std::array{&Block::add_in_folds<fewer + 1>...};
    }
    (std::make_integer_sequence<int, most_folds>());
    // So that the last fold's unit is at most the last place of the least term, and likewise for the errors.
    const auto fewer = static_cast<size_t>((greatest - least + precision) / fold_bits);
    if (fewer >= adders.size()) return false;
    (this->*adders[fewer])(sum, greatest);
    return true;
  }

  const T *x_;
  const T *y_;
  size_t count_;
};

template <class T>
size_t add_in(ExactSum &sum, const Terms &terms) {
  return (terms.y != nullptr ? Block<T, true>::add_all : Block<T, false>::add_all)(sum, terms);
}

inline size_t add_in_vectors(ExactSum &sum, const Terms &terms) {
  const DefaultMode mode;
  return terms.dtype == COHORT_FLOAT32 ? add_in<float>(sum, terms) : add_in<double>(sum, terms);
}

}  // namespace
}  // namespace cohort::reduce
