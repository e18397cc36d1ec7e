// Carrying, packing and rounding of exact sums.
#include "reduce/exact.hpp"

#include <algorithm>

#include "reduce/exact_rounding.hpp"

namespace cohort::reduce {
namespace {

constexpr int digit_bits = ExactSum::digit_bits;

template <class Format>
constexpr Window window_of(int factors) {
  constexpr int headroom = 64;
  const int lowest = factors * Format::lowest_exponent - ExactSum::unit_exponent;
  const int highest = factors * (Format::bias + 1) + headroom - ExactSum::unit_exponent;
  return {static_cast<size_t>(lowest / digit_bits),
          static_cast<size_t>(highest / digit_bits - lowest / digit_bits + 1)};
}
static_assert(window_of<Binary64>(2).first == 0 && window_of<Binary64>(2).digits == ExactSum::digit_count);

// Digits on both sides of zero keep a negative sum as short as a positive one.
void balance(std::span<int64_t> digits) {
  rounding::carry_through(rounding::occupied({digits.data(), digits.data() + digits.size()}), -rounding::radix / 2);
}

}  // namespace

Window Window::of(cohort_dtype_t dtype, bool products) {
  const int factors = products ? 2 : 1;
  return dtype == COHORT_FLOAT32 ? window_of<Binary32>(factors) : window_of<Binary64>(factors);
}

size_t Window::packed_words() const { return digits + ExactSum::mark_count; }

void ExactSum::add(const ExactSum &other) {
  for (size_t i = 0; i < digit_count; ++i) digits_[i] += other.digits_[i];
  marks_ |= other.marks_;
  note_additions(other.additions_ + 1);
}

void ExactSum::add_words(const int64_t *words) {
  for (size_t i = 0; i < digit_count; ++i) digits_[i] += words[i];
  for (size_t mark = 0; mark < mark_count; ++mark) marks_ |= uint64_t{words[digit_count + mark] != 0} << mark;
  carry();
}

void ExactSum::carry() {
  balance(digits_);
  additions_ = 0;
}

Window ExactSum::window_in_use() const {
  constexpr size_t step = 8;
  const auto are_zero = [&](size_t first) {
    int64_t any = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < step; ++i) any |= digits_[first + i];
    return any == 0;
  };
  size_t begin = 0;
  size_t end = digit_count;
  while (end - begin > step && are_zero(begin)) begin += step;
  while (end - begin > step && are_zero(end - step)) end -= step;
  while (end - begin > 1 && digits_[begin] == 0) ++begin;
  while (end - begin > 1 && digits_[end - 1] == 0) --end;
  return {begin, std::min(end + 1, digit_count) - begin};
}

void ExactSum::pack(Window window, int64_t *words) const {
  std::copy_n(&digits_[window.first], window.digits, words);
  balance({words, window.digits});
  for (size_t mark = 0; mark < mark_count; ++mark)
    words[window.digits + mark] = static_cast<int64_t>(marks_ >> mark & 1);
}

void ExactSum::round(cohort_dtype_t dtype, void *result) const {
  std::array<int64_t, digit_count + mark_count> words;
  pack(Window::whole(), words.data());
  round_packed(Window::whole(), words.data(), dtype, result);
}

void round_packed(Window window, int64_t *words, cohort_dtype_t dtype, void *result) {
  dtype == COHORT_FLOAT32 ? rounding::round_to<Binary32>(window, words, result)
                          : rounding::round_to<Binary64>(window, words, result);
}

}  // namespace cohort::reduce
