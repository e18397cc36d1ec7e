// Adds arrays to an exact sum.
//
// A term would touch three digits or more. So blocks of like magnitude are added in vectors, by `add_by_folds`. Other
// terms of a long array first go into bins, one for each sign and each few exponents, where a term is one integer
// addition. A bin reaches the digits when it overflows, and at the end.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "reduce/exact_folds.hpp"
#include "reduce/exact_number.hpp"
#include "support/pool.hpp"

namespace cohort::reduce {
namespace {

__extension__ using uint128 = unsigned __int128;

template <class Format>
Number<Format> number_at(const void *array, size_t index) {
  typename Format::Bits bits = 0;
  std::memcpy(&bits, static_cast<const std::byte *>(array) + index * sizeof bits, sizeof bits);
  return Number<Format>(bits);
}

// A term is (-1)^sign * magnitude * 2^(lowest_exponent + step * group), and its bin is sign * groups + group.
template <class Format>
struct Value {
  using Magnitude = uint64_t;
  static constexpr int lowest_exponent = Format::lowest_exponent;
  static constexpr unsigned step = 4;
  static constexpr size_t groups = (Format::top_exponent + 1) / step;
  static constexpr size_t lanes = 4;

  Value(const Terms &terms, size_t index) : x(number_at<Format>(terms.x, index)) {}

  bool is_finite() const { return x.is_finite(); }
  bool is_nan() const { return x.is_nan(); }
  unsigned sign() const { return x.sign(); }
  size_t bin() const { return x.sign_and_exponent() / step; }
  Magnitude magnitude() const { return x.significand() << x.exponent() % step; }

  Number<Format> x;
};

template <class Format>
struct Product {
  using Magnitude = std::conditional_t<std::is_same_v<Format, Binary64>, uint128, uint64_t>;
  static constexpr int lowest_exponent = 2 * Format::lowest_exponent;
  static constexpr unsigned step = 8;
  static constexpr size_t groups = 2 * (Format::top_exponent + 1) / step;
  static constexpr size_t lanes = 2;

  Product(const Terms &terms, size_t index)
      : x(number_at<Format>(terms.x, index)), y(number_at<Format>(terms.y, index)) {}

  bool is_finite() const { return x.is_finite() && y.is_finite(); }
  bool is_nan() const { return x.is_nan() || y.is_nan() || x.is_zero() || y.is_zero(); }  // given that it isn't finite
  unsigned sign() const { return x.sign() ^ y.sign(); }
  unsigned exponent() const { return x.exponent() + y.exponent(); }
  size_t bin() const { return sign() * groups + exponent() / step; }
  Magnitude magnitude() const { return Magnitude{x.significand() << exponent() % step} * y.significand(); }

  Number<Format> x, y;
};

template <class Term>
class Adder {
 public:
  using Magnitude = typename Term::Magnitude;

  static void add(ExactSum &sum, const Terms &terms) {
    size_t done = add_by_folds(sum, terms);
    // Clearing and emptying the bins costs as much as they save on about so many terms.
    if (terms.count - done >= bin_count * lanes / 8) done = add_through_bins(sum, terms, done);
    for (; done < terms.count; ++done) {
      const Term term(terms, done);
      if (term.is_finite()) {
        deposit(sum, term.bin(), term.magnitude());
      } else {
        mark_special(sum, terms, done);
      }
    }
    mark_zeros(sum, terms);
  }

 private:
  static constexpr size_t bin_count = 2 * Term::groups;
  // Terms of one magnitude would wait for each other's stores. Neighbours therefore go to separate copies of the bins.
  static constexpr size_t lanes = Term::lanes;
  static constexpr unsigned magnitude_bits = 8 * sizeof(Magnitude);

  static unsigned position_of(size_t bin) {
    return Term::lowest_exponent - ExactSum::unit_exponent + bin % Term::groups * Term::step;
  }

  static void deposit(ExactSum &sum, size_t bin, Magnitude magnitude) {
    for (unsigned low = 0; low < magnitude_bits; low += 64) {
      sum.add(static_cast<uint64_t>(magnitude >> low), position_of(bin) + low, bin >= Term::groups);
    }
  }

  [[gnu::cold, gnu::noinline]] static void deposit_overflow(ExactSum &sum, size_t bin) {
    sum.add(uint64_t{1} << 63, position_of(bin) + magnitude_bits - 63, bin >= Term::groups);
  }

  [[gnu::cold, gnu::noinline]] static void mark_special(ExactSum &sum, const Terms &terms, size_t index) {
    const Term term(terms, index);
    if (term.is_nan() || term.sign() == 0) sum.mark(ExactSum::plus_infinity);
    if (term.is_nan() || term.sign() == 1) sum.mark(ExactSum::minus_infinity);
  }

  // The first term that is not -0 ends the search.
  static void mark_zeros(ExactSum &sum, const Terms &terms) {
    for (size_t i = 0; i < terms.count; ++i) {
      const Term term(terms, i);
      if (term.sign() == 0 || term.magnitude() != 0) return sum.mark(ExactSum::other_term);
      sum.mark(ExactSum::minus_zero);
    }
  }

  static void fill_bins(ExactSum &sum, const Terms &terms, size_t first, size_t end, Magnitude *first_bin) {
    const Terms arrays = terms;  // a copy, which no store to a bin can change
    for (size_t i = first; i < end; i += lanes) {
#pragma GCC unroll 4
      for (size_t lane = 0; lane < lanes; ++lane) {
        const Term term(arrays, i + lane);
        Magnitude &bin = first_bin[term.bin() * lanes + lane];
        if (!term.is_finite()) {
          mark_special(sum, terms, i + lane);
        } else if (__builtin_add_overflow(bin, term.magnitude(), &bin)) {
          deposit_overflow(sum, term.bin());
        }
      }
    }
  }

  // Starts at a block that the folds have refused, and gives how many terms have then been added in all. Without
  // memory for the bins that is `done`.
  static size_t add_through_bins(ExactSum &sum, const Terms &terms, size_t done) {
    pool::Vector<Magnitude> bins;
    try {
      bins.resize(bin_count * lanes);
    } catch (const std::bad_alloc &) {
      return done;
    }
    // Where one block after another is refused, the folds are asked less and less often.
    for (size_t run = terms_in_a_block; terms.count - done >= lanes;) {
      const size_t end = done + std::min(run, (terms.count - done) / lanes * lanes);
      fill_bins(sum, terms, done, end, bins.data());
      done = end + add_by_folds(sum, terms.from(end));
      run = done == end ? 2 * run : terms_in_a_block;
    }
    for (size_t bin = 0; bin < bin_count; ++bin) {
      const std::span copies(&bins[bin * lanes], lanes);
      Magnitude any = 0;
      for (const Magnitude copy : copies) any |= copy;
      if (any == 0) continue;
      for (const Magnitude copy : copies) deposit(sum, bin, copy);
    }
    return done;
  }
};

template <class Format>
void add_in(ExactSum &sum, const Terms &terms) {
  (terms.y == nullptr ? Adder<Value<Format>>::add : Adder<Product<Format>>::add)(sum, terms);
}

}  // namespace

Terms Terms::from(size_t first) const {
  const size_t offset = first * (dtype == COHORT_FLOAT32 ? sizeof(float) : sizeof(double));
  const auto later = [&](const void *array) {
    return array != nullptr ? static_cast<const std::byte *>(array) + offset : nullptr;
  };
  return {later(x), later(y), count - first, dtype};
}

void ExactSum::add(const Terms &terms) {
  (terms.dtype == COHORT_FLOAT32 ? add_in<Binary32> : add_in<Binary64>)(*this, terms);
}

}  // namespace cohort::reduce
