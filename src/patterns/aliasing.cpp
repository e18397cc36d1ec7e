#include "patterns/aliasing.hpp"

#include <cstdlib>

namespace cohort::patterns {
namespace {

constexpr unsigned most_tries = 1U << 14;
constexpr size_t most_comparisons = size_t{1} << 18;
constexpr size_t least_comparisons_each = 8;

// A sum of multiples of some strides, each up to a bound.
class StrideSum {
 public:
  void add(uint64_t stride, uint64_t most) {
    if (stride == 0 || most == 0) return;
    size_t place = 0;
    while (place < count_ && terms_[place].stride > stride) ++place;
    if (place == count_ || terms_[place].stride != stride) {
      for (size_t i = count_++; i > place; --i) terms_[i] = terms_[i - 1];
      terms_[place] = {stride, 0};
    }
    terms_[place].most += most;
    greatest_ += stride * most;
  }
  uint64_t greatest() const { return greatest_; }
  bool can_be(uint64_t value) const {
    unsigned tries = most_tries;
    return value <= greatest_ && can_be(value, 0, greatest_, tries);
  }

 private:
  struct Multiples {
    uint64_t stride, most;
  };

  // `reach` is the greatest sum of the terms from `first` on, and is not below `value`.
  bool can_be(uint64_t value, size_t first, uint64_t reach, unsigned &tries) const {
    if (first == count_) return true;
    const auto [stride, most] = terms_[first];
    reach -= stride * most;
    const uint64_t least = value <= reach ? 0 : (value - reach - 1) / stride + 1;
    for (uint64_t times = least; times <= std::min(most, value / stride) && tries != 0; ++times) {
      --tries;
      if (can_be(value - times * stride, first + 1, reach, tries)) return true;
    }
    return false;
  }

  std::array<Multiples, 2 * most_axes> terms_;  // the greatest stride first
  size_t count_ = 0;
  uint64_t greatest_ = 0;
};

uint64_t stride_of(const Block &block, size_t axis) {
  return static_cast<uint64_t>(std::abs(block.place.strides[axis]));
}

ptrdiff_t highest_place(const Block &block) {
  ptrdiff_t place = block.place.offset;
  for (size_t axis = 0; axis < most_axes; ++axis)
    place += std::max<ptrdiff_t>(block.place.strides[axis], 0) * static_cast<ptrdiff_t>(block.region.extent(axis) - 1);
  return place;
}

}  // namespace

ptrdiff_t lowest_place(const Block &block) {
  ptrdiff_t place = block.place.offset;
  for (size_t axis = 0; axis < most_axes; ++axis)
    place += std::min<ptrdiff_t>(block.place.strides[axis], 0) * static_cast<ptrdiff_t>(block.region.extent(axis) - 1);
  return place;
}

// Two items share a place if one or more steps along some axis equal steps either way along the axes before it.
bool overlaps_itself(const Block &block) {
  StrideSum before;  // counts from the farthest that those go backward
  for (size_t axis = most_axes; axis-- > 0;) {
    const uint64_t most = block.region.extent(axis) - 1;
    if (most == 0) continue;
    const uint64_t stride = stride_of(block, axis);
    const uint64_t middle = before.greatest() / 2;
    if (stride == 0) return true;
    if (stride <= middle) {
      StrideSum with_axis = before;
      with_axis.add(stride, most - 1);
      if (with_axis.can_be(middle - stride)) return true;
    }
    before.add(stride, 2 * most);
  }
  return false;
}

// They do if steps up from the lowest place of one and steps down from the highest of the other can meet.
bool share_a_place(const Block &a, const Block &b) {
  if (highest_place(b) < lowest_place(a)) return false;
  StrideSum sum;
  for (const Block *block : {&a, &b}) {
    for (size_t axis = 0; axis < most_axes; ++axis) sum.add(stride_of(*block, axis), block->region.extent(axis) - 1);
  }
  return sum.can_be(steps(lowest_place(a), highest_place(b)));
}

std::optional<std::pair<size_t, size_t>> find_aliases(std::span<const Block> blocks) {
  if (blocks.size() < 2) return std::nullopt;
  pool::Vector<std::pair<ptrdiff_t, size_t>> starts(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) starts[i] = {lowest_place(blocks[i]), i};
  std::ranges::sort(starts);
  const size_t window = std::max(least_comparisons_each, most_comparisons / blocks.size());
  for (size_t i = 0; i < starts.size(); ++i) {
    const size_t one = starts[i].second;
    const ptrdiff_t highest = highest_place(blocks[one]);
    for (size_t j = i + 1; j < starts.size() && j - i <= window && starts[j].first <= highest; ++j) {
      const size_t other = starts[j].second;
      if (share_a_place(blocks[one], blocks[other])) return std::pair(std::min(one, other), std::max(one, other));
    }
  }
  return std::nullopt;
}

}  // namespace cohort::patterns
