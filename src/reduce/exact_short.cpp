#include "reduce/exact_short.hpp"

#include <algorithm>
#include <cstring>

#include "reduce/exact_rounding.hpp"

namespace cohort::reduce {

ShortSum::ShortSum(const ExactSum &sum) {
  const Window window = sum.window_in_use();
  std::array<int64_t, ExactSum::digit_count + ExactSum::mark_count> words;
  sum.pack(window, words.data());
  *this = ShortSum(window, words.data());
}

ShortSum::ShortSum(Window window, const int64_t *words) {
  for (size_t mark = 0; mark < ExactSum::mark_count; ++mark)
    marks_ |= static_cast<uint16_t>(words[window.digits + mark] << mark);
  size_t begin = 0;
  size_t end = window.digits;
  while (begin < end && words[begin] == 0) ++begin;
  while (begin < end && words[end - 1] == 0) --end;
  if (begin == end) return;
  lowest_ = static_cast<uint8_t>(window.first + begin);
  highest_ = static_cast<uint8_t>(window.first + end - 1);
  // Packing has balanced every digit but the highest.
  if (words[end - 1] != static_cast<int32_t>(words[end - 1])) highest_ = UINT8_MAX;
  for (size_t digit = begin; digit < end && fits(); ++digit)
    digits_[digit - begin] = static_cast<int32_t>(words[digit]);
}

void ShortSum::add(const ShortSum &other) {
  const ShortSum own = *this;
  lowest_ = std::min(lowest_, other.lowest_);
  highest_ = std::max(highest_, other.highest_);
  marks_ |= other.marks_;
  std::array<int64_t, most_digits + 1> sum{};
  for (const ShortSum *part : {&own, &other}) {
    const size_t shift = part->lowest_ - lowest_;
    for (size_t digit = shift; digit < sum.size() && fits(); ++digit) sum[digit] += part->digits_[digit - shift];
  }
  rounding::carry_through({sum.data(), sum.data() + sum.size()}, -rounding::radix / 2);
  std::ranges::transform(sum, digits_.begin(), [](int64_t digit) { return static_cast<int32_t>(digit); });
}

Reduction ShortSum::addition() {
  const auto add_all = [](const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void * /*context*/) {
    for (size_t offset = 0; offset < count * sizeof(ShortSum); offset += sizeof(ShortSum)) {
      std::array<ShortSum, 2> sums;
      std::memcpy(&sums[0], static_cast<const std::byte *>(left) + offset, sizeof(ShortSum));
      std::memcpy(&sums[1], static_cast<const std::byte *>(right) + offset, sizeof(ShortSum));
      sums[0].add(sums[1]);
      std::memcpy(static_cast<std::byte *>(right) + offset, &sums[0], sizeof(ShortSum));
    }
  };
  return {add_all, nullptr, sizeof(ShortSum), true};
}

void ShortSum::round(cohort_dtype_t dtype, void *result) const {
  std::array<int64_t, most_digits + 1 + ExactSum::mark_count> words{};
  std::ranges::copy(digits_, words.begin());
  for (size_t mark = 0; mark < ExactSum::mark_count; ++mark) words[digits_.size() + mark] = marks_ >> mark & 1;
  round_packed({lowest_, digits_.size()}, words.data(), dtype, result);
}

}  // namespace cohort::reduce
