// Carrying, packing and rounding of exact sums.
#include "reduce/exact.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace cohort::reduce {
namespace {

constexpr int digit_bits = ExactSum::digit_bits;
constexpr int64_t radix = int64_t{1} << digit_bits;

template <class Format>
constexpr Window window_of(int factors) {
  constexpr int headroom = 64;
  const int lowest = factors * Format::lowest_exponent - ExactSum::unit_exponent;
  const int highest = factors * (Format::bias + 1) + headroom - ExactSum::unit_exponent;
  return {static_cast<size_t>(lowest / digit_bits),
          static_cast<size_t>(highest / digit_bits - lowest / digit_bits + 1)};
}
static_assert(window_of<Binary64>(2).first == 0 && window_of<Binary64>(2).digits == ExactSum::digit_count);

// From the lowest digit that isn't zero to the one above the highest, which has room for its carry.
std::span<int64_t> occupied(std::span<int64_t> digits) {
  size_t end = digits.size();
  while (end > 0 && digits[end - 1] == 0) --end;
  size_t begin = 0;
  while (begin < end && digits[begin] == 0) ++begin;
  return digits.subspan(begin, std::min(end + 1, digits.size()) - begin);
}

// Brings each digit but the last into [least, least + radix), and keeps the value.
void carry_through(std::span<int64_t> digits, int64_t least) {
  int64_t carried = 0;
  for (int64_t &digit : digits.first(digits.size() - 1)) {
    const int64_t total = digit + carried;
    carried = (total - least) >> digit_bits;
    digit = total - carried * radix;
  }
  digits.back() += carried;
}

// Digits on both sides of zero keep a negative sum as short as a positive one.
void balance(std::span<int64_t> digits) { carry_through(occupied(digits), -radix / 2); }

// A number as significand * 2^exponent. Unless it is zero, the significand's top bit is set. So is its lowest, if any
// bits were cut off.
struct Leading {
  uint64_t significand = 0;
  int exponent = 0;
  bool is_negative = false;
};

Leading leading_bits(std::span<int64_t> all, int unit_exponent) {
  std::span<int64_t> digits = occupied(all);
  carry_through(digits, 0);
  const bool is_negative = digits.back() < 0;
  if (is_negative) {
    for (int64_t &digit : digits) digit = -digit;
    carry_through(digits, 0);
  }
  while (!digits.empty() && digits.back() == 0) digits = digits.first(digits.size() - 1);
  if (digits.empty()) return {};

  // The top three digits have more than 64 bits.
  __extension__ unsigned __int128 head = 0;
  for (size_t i = 1; i <= 3; ++i) {
    head = head << digit_bits | static_cast<uint64_t>(i <= digits.size() ? digits[digits.size() - i] : 0);
  }
  const int spare = 64 - std::countl_zero(static_cast<uint64_t>(digits.back()));
  const auto rest = digits.first(digits.size() - std::min<size_t>(digits.size(), 3));
  const bool is_cut = head >> spare << spare != head || std::ranges::any_of(rest, [](int64_t d) { return d != 0; });
  const int head_digit = static_cast<int>(&digits.back() - all.data()) - 2;
  return {static_cast<uint64_t>(head >> spare) | static_cast<uint64_t>(is_cut),
          unit_exponent + head_digit * digit_bits + spare, is_negative};
}

// The bits of the nearest magnitude in the format.
template <class Format>
uint64_t nearest(const Leading &number) {
  const int field = number.exponent + 63 + Format::bias;
  if (field >= static_cast<int>(Format::top_exponent)) return Format::infinity;
  const int dropped = std::max(field, 1) + Format::lowest_exponent - number.exponent;
  if (dropped > 64) return 0;
  const uint64_t kept = number.significand >> (dropped - 1) >> 1;
  const uint64_t remainder = number.significand << (64 - dropped);
  constexpr uint64_t half = uint64_t{1} << 63;
  const bool goes_up = remainder > half || (remainder == half && kept % 2 == 1);
  // The hidden bit adds the missing one to the field, and rounding up may carry into it, as far as infinity.
  return (static_cast<uint64_t>(std::max(field, 1) - 1) << Format::fraction_bits) + kept + (goes_up ? 1 : 0);
}

template <class Format>
void round_to(Window window, int64_t *words, void *result) {
  const auto has = [&](ExactSum::Mark mark) { return words[window.digits + mark] != 0; };
  uint64_t magnitude = 0;
  bool is_negative = false;
  if (has(ExactSum::plus_infinity) && has(ExactSum::minus_infinity)) {
    magnitude = Format::infinity | Format::hidden_bit / 2;
  } else if (has(ExactSum::plus_infinity) || has(ExactSum::minus_infinity)) {
    magnitude = Format::infinity;
    is_negative = has(ExactSum::minus_infinity);
  } else {
    const Leading number =
        leading_bits({words, window.digits}, ExactSum::unit_exponent + static_cast<int>(window.first) * digit_bits);
    const bool is_zero = number.significand == 0;
    magnitude = is_zero ? 0 : nearest<Format>(number);
    is_negative = is_zero ? has(ExactSum::minus_zero) && !has(ExactSum::other_term) : number.is_negative;
  }
  const auto bits = static_cast<typename Format::Bits>(magnitude | uint64_t{is_negative} << Format::sign_bit);
  std::memcpy(result, &bits, sizeof bits);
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
  (dtype == COHORT_FLOAT32 ? round_to<Binary32> : round_to<Binary64>)(window, words, result);
}

}  // namespace cohort::reduce
