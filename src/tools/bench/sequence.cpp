#include "tools/bench/sequence.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace cohort::bench {
namespace {

// A number in [low, high] that looks random and depends on the arguments alone.
double draw(size_t position, int stream, int low, int high) {
  uint64_t bits = (static_cast<uint64_t>(stream) << 32) + position + 1;
  for (int round = 0; round < 3; ++round) {
    bits *= 0x9e3779b97f4a7c15;
    bits ^= bits >> 29;
  }
  return low + static_cast<double>(bits % static_cast<uint64_t>(high - low + 1));
}

// For each element, `ranks` of the ranks give a value in [low, high], and the others the operator's neutral one.
struct Share {
  int ranks;
  int low;
  int high;
};

Share share_of(const Type &type, const Operator &op, int size) {
  if (type.family == boolean || op.inputs == Inputs::truths) return {op.inputs == Inputs::any ? size : 2, 0, 1};
  if (op.inputs == Inputs::bits) return {3, 0, 127};
  if (op.inputs == Inputs::factors) return {2, 1, static_cast<int>(std::sqrt(type.largest / 2.0))};
  if (op.inputs == Inputs::any) return {size, 1, type.largest};
  const int ranks = std::min(size, type.largest / 4);
  return {ranks, 1, type.largest / ranks};
}

Number input_at(size_t position, const Type &type, const Operator &op, int rank, int size) {
  const Share share = share_of(type, op, size);
  if (static_cast<int>((position + rank) % size) >= share.ranks) return op.neutral;
  const double value = draw(position, 2 * rank, share.low, share.high);
  if (type.family == complex) return {value, draw(position, 2 * rank + 1, share.low, share.high)};
  return {value, type.family == indexed ? rank : 0.0};
}

uint64_t load_bits(const std::byte *part, size_t size) {
  uint64_t bits = 0;
  const size_t skipped = std::endian::native == std::endian::little ? 0 : sizeof bits - size;
  std::memcpy(reinterpret_cast<std::byte *>(&bits) + skipped, part, size);
  return bits;
}

}  // namespace

template <class Function>
Sequence::Sequence(const Type &type, Function value_at)
    : element_size_(cohort_dtype_size(type.dtype)),
      part_size_(type.family == complex ? element_size_ / 2 : element_size_),
      two_periods_(2 * period * element_size_) {
  for (size_t i = 0; i < period; ++i) type.store(value_at(i), &two_periods_[i * element_size_]);
  std::memcpy(&two_periods_[period * element_size_], two_periods_.data(), period * element_size_);
}

Sequence Sequence::to_move(const Type &type) {
  return {type, [&](size_t i) { return Number(draw(i, 0, 0, type.largest), draw(i, 1, 0, type.largest)); }};
}

Sequence Sequence::input(const Type &type, const Operator &op, int rank, int size) {
  return {type, [&](size_t i) { return input_at(i, type, op, rank, size); }};
}

Sequence Sequence::reduced(const Type &type, const Operator &op, int ranks, int size) {
  const bool mean = op.op == COHORT_AVG;
  Sequence sequence(type, [&](size_t i) {
    Number result = input_at(i, type, op, 0, size);
    for (int rank = 1; rank < ranks; ++rank) result = op.combine(result, input_at(i, type, op, rank, size));
    return mean ? result / static_cast<double>(ranks) : result;
  });
  // A mean of floats is the one result that rounds. Wide ones may round once for each rank, narrow ones only once.
  if (mean && type.family != integer) sequence.slack_ = sequence.part_size_ >= sizeof(float) ? ranks : 1;
  return sequence;
}

void Sequence::fill(std::byte *data, size_t count, size_t phase) const {
  const std::byte *source = &two_periods_[phase % period * element_size_];
  for (size_t done = 0; done < count; done += period) {
    std::memcpy(data + done * element_size_, source, std::min(period, count - done) * element_size_);
  }
}

uint64_t Sequence::count_wrong(const std::byte *data, size_t count, size_t phase) const {
  const std::byte *expected = &two_periods_[phase % period * element_size_];
  uint64_t wrong = 0;
  for (size_t done = 0; done < count; done += period) {
    const std::byte *piece = data + done * element_size_;
    const size_t bytes = std::min(period, count - done) * element_size_;
    if (std::memcmp(piece, expected, bytes) == 0) continue;
    for (size_t at = 0; at < bytes; at += element_size_) wrong += !matches(piece + at, expected + at);
  }
  return wrong;
}

bool Sequence::matches(const std::byte *element, const std::byte *expected) const {
  if (slack_ == 0) return std::memcmp(element, expected, element_size_) == 0;
  for (size_t at = 0; at < element_size_; at += part_size_) {
    const uint64_t got = load_bits(element + at, part_size_);
    const uint64_t wanted = load_bits(expected + at, part_size_);
    if (std::max(got, wanted) - std::min(got, wanted) > slack_) return false;
  }
  return true;
}

}  // namespace cohort::bench
