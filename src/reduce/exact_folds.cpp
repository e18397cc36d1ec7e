// A fold is a double that starts at 1.5 times a power of two. That is so much larger than the terms that its exponent
// never changes, so its significand counts in a fixed unit. Adding a term to it rounds the term to that unit, and two
// subtractions give back what was rounded off, exactly. That rest goes to the next fold, whose unit is smaller. A block
// gets enough folds to leave no rest, and then their significands go to the digits as integers.
//
// A product of doubles is two terms: its rounded value, and the error of that, which a fused multiply-add gives.
#include "reduce/exact_folds.hpp"

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <array>
#include <utility>

#define COHORT_TARGET gnu::target("avx2,fma")

namespace cohort::reduce {
namespace {

constexpr size_t width = 4;
// A lane adds 2^7 terms, which must move a fold by less than half of its power of two.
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
[[COHORT_TARGET, gnu::always_inline]] inline __m256d rounded(__m256d value) {
  asm("" : "+x"(value));
  return value;
}

// The exponents of the greatest term and of the least that isn't zero. With only zeros, the least is the greater.
struct Range {
  int least, greatest;
};

template <class T, bool is_product>
class Block {
 public:
  [[COHORT_TARGET, gnu::noinline]] static size_t add_all(ExactSum &sum, const Terms &terms) {
    const size_t whole = terms.count / width * width;
    size_t done = 0;
    while (done < whole) {
      const Block block(terms, done, std::min(whole - done, terms_in_a_block));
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
        y_(is_product ? static_cast<const T *>(terms.y) + first : nullptr),
        count_(count) {}

  [[COHORT_TARGET, gnu::always_inline]] static __m256d load(const T *at) {
    if constexpr (sizeof(T) == sizeof(double)) {
      return _mm256_loadu_pd(at);
    } else {
      return _mm256_cvtps_pd(_mm_loadu_ps(at));
    }
  }

  // The exponents lie in the upper halves of the lanes, for which AVX2 has a minimum and a maximum. A product that has
  // underflowed to zero counts as tiny.
  [[COHORT_TARGET, gnu::always_inline]] Range range() const {
    const __m256d zero = _mm256_setzero_pd();
    __m256i least = _mm256_set1_epi32(-1);
    __m256i greatest = _mm256_setzero_si256();
    for (size_t i = 0; i < count_; i += width) {
      __m256d term = load(x_ + i);
      __m256d is_zero = _mm256_cmp_pd(term, zero, _CMP_EQ_OQ);
      if constexpr (is_product) {
        term *= load(y_ + i);
        is_zero = _mm256_or_pd(is_zero, _mm256_cmp_pd(load(y_ + i), zero, _CMP_EQ_OQ));
      }
      const __m256d size = _mm256_andnot_pd(_mm256_set1_pd(-0.0), term);
      least = _mm256_min_epu32(least, _mm256_castpd_si256(_mm256_or_pd(size, is_zero)));
      greatest = _mm256_max_epu32(greatest, _mm256_castpd_si256(size));
    }
    const auto exponent = [](long long bits) {
      return static_cast<int>(static_cast<uint64_t>(bits) >> Binary64::fraction_bits) - Binary64::bias;
    };
    least = _mm256_min_epu32(least, _mm256_permute4x64_epi64(least, 0x4e));
    greatest = _mm256_max_epu32(greatest, _mm256_permute4x64_epi64(greatest, 0x4e));
    return {std::min(exponent(least[0]), exponent(least[1])), std::max(exponent(greatest[0]), exponent(greatest[1]))};
  }

  // For terms of at most 2^bound.
  template <int count>
  class Folds {
   public:
    [[COHORT_TARGET, gnu::always_inline]] explicit Folds(int bound) : bound_(bound) {
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) folds_[fold] = _mm256_castsi256_pd(_mm256_set1_epi64x(start(fold)));
    }

    [[COHORT_TARGET, gnu::always_inline]] void add(__m256d rest) {
      const __m256d one = rounded(_mm256_set1_pd(1));
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) {
        const __m256d before = folds_[fold];
        folds_[fold] = rounded(before + rest);
        // As a multiply-add, since some processors have other ports for those.
        rest = rounded(_mm256_fmadd_pd(rounded(before - folds_[fold]), one, rest));
      }
    }

    [[COHORT_TARGET, gnu::always_inline]] void empty_into(ExactSum &sum) const {
#pragma GCC unroll 8
      for (int fold = 0; fold < count; ++fold) {
        const __m256i lanes = _mm256_castpd_si256(folds_[fold]) - _mm256_set1_epi64x(start(fold));
        const __m128i pair = _mm256_castsi256_si128(lanes) + _mm256_extracti128_si256(lanes, 1);
        sum.add_signed(pair[0] + pair[1], exponent(fold) - Binary64::fraction_bits - ExactSum::unit_exponent);
      }
    }

   private:
    int exponent(int fold) const { return bound_ + headroom - fold * fold_bits; }
    int64_t start(int fold) const {
      return int64_t{2 * (exponent(fold) + Binary64::bias) + 1} << (Binary64::fraction_bits - 1);
    }

    __m256d folds_[count];  // NOLINT(modernize-avoid-c-arrays): std::array would drop the type's attributes
    int bound_;
  };

  template <int count>
  [[COHORT_TARGET]] void add_in_folds(ExactSum &sum, int greatest) const {
    Folds<count> values(greatest + 1);
    Folds<count> errors(greatest - precision);
    for (size_t i = 0; i < count_; i += width) {
      // The next block's range is found in a loop that is too short to hide the wait for memory.
      __builtin_prefetch(x_ + i + terms_in_a_block);
      if constexpr (is_product) __builtin_prefetch(y_ + i + terms_in_a_block);
      __m256d term = load(x_ + i);
      if constexpr (is_product) term = rounded(term * load(y_ + i));
      values.add(term);
      if constexpr (has_errors) errors.add(_mm256_fmsub_pd(load(x_ + i), load(y_ + i), term));
    }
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

}  // namespace

size_t add_by_folds(ExactSum &sum, const Terms &terms) {
  if (terms.count < 2 * width || !__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return 0;
  const DefaultMode mode;
  return terms.dtype == COHORT_FLOAT32 ? add_in<float>(sum, terms) : add_in<double>(sum, terms);
}

}  // namespace cohort::reduce

#else

size_t cohort::reduce::add_by_folds(ExactSum & /*sum*/, const Terms & /*terms*/) { return 0; }

#endif
