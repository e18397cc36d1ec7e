#include "patterns/block.hpp"

#include "support/error.hpp"

namespace cohort::patterns {
namespace {

// Each image of a box is a box of its own, so a mistaken period could take all memory.
constexpr uint64_t most_images = uint64_t{1} << 20;

int64_t floor_divide(int64_t value, int64_t period) { return value / period - (value % period < 0 ? 1 : 0); }
int64_t floor_modulo(int64_t value, int64_t period) { return value % period + (value % period < 0 ? period : 0); }

// Arithmetic that remembers whether any result didn't fit.
class Checked {
 public:
  template <class Result = int64_t>
  Result add(auto a, auto b) {
    Result result = 0;
    has_overflowed_ |= __builtin_add_overflow(a, b, &result);
    return result;
  }
  int64_t subtract(auto a, auto b) {
    int64_t result = 0;
    has_overflowed_ |= __builtin_sub_overflow(a, b, &result);
    return result;
  }
  int64_t multiply(auto a, auto b) {
    int64_t result = 0;
    has_overflowed_ |= __builtin_mul_overflow(a, b, &result);
    return result;
  }
  void require_fit(const char *what, const EntryName &name) const {
    if (has_overflowed_) fail(COHORT_ERR_ARGUMENT, what, " of ", name.text(), " overflows; is a size negative?");
  }

 private:
  bool has_overflowed_ = false;
};

bool has_strides(size_t axes, const cohort_box_t &box) {
  return std::any_of(box.strides, box.strides + axes, [](ptrdiff_t stride) { return stride != 0; });
}

// `before` and `after` are NULL where there are no layers.
Block make_block(size_t axes, const cohort_box_t &box, const size_t *before, const size_t *after,
                 const EntryName &name) {
  Block block{};
  Checked checked;
  const bool is_dense = !has_strides(axes, box);
  int64_t items = 1;
  for (size_t axis = axes; axis-- > 0;) {
    const size_t leading = before != nullptr ? before[axis] : 0;
    const int64_t extent = checked.add(checked.add(leading, box.shape[axis]), after != nullptr ? after[axis] : 0);
    // A stride that is never taken may be anything.
    if (extent != 1) block.place.strides[axis] = is_dense ? items : box.strides[axis];
    items = checked.multiply(items, extent);
    checked.require_fit("the size", name);
    block.region.first[axis] = checked.subtract(box.start[axis], leading);
    block.region.last[axis] = checked.add(block.region.first[axis], extent - 1);
    checked.require_fit("a coordinate", name);
  }

  if (before == nullptr || !is_dense) block.place.offset = checked.add(box.offset, 0);
  for (size_t axis = 0; axis < axes && before != nullptr && !is_dense; ++axis)
    block.place.offset =
        checked.subtract(block.place.offset, checked.multiply(before[axis], block.place.strides[axis]));
  int64_t lowest = block.place.offset;
  int64_t highest = lowest;
  for (size_t axis = 0; axis < axes; ++axis) {
    const int64_t reach = checked.multiply(block.place.strides[axis], block.region.extent(axis) - 1);
    int64_t &end = reach < 0 ? lowest : highest;
    end = checked.add(end, reach);
  }
  checked.subtract(checked.add(highest, 1), lowest);
  checked.require_fit("an offset", name);
  return block;
}

}  // namespace

Block Block::part(const Region &part) const {
  Block block{part, place};
  for (size_t axis = 0; axis < most_axes; ++axis)
    block.place.offset += static_cast<ptrdiff_t>(steps(region.first[axis], part.first[axis])) * place.strides[axis];
  return block;
}

std::string EntryName::text() const { return index == SIZE_MAX ? argument : concat(argument, "[", index, "]"); }

bool is_empty(size_t axes, const cohort_box_t &box) {
  return std::any_of(box.shape, box.shape + axes, [](size_t extent) { return extent == 0; });
}

Block block_of(size_t axes, const cohort_box_t &box, const EntryName &name) {
  return make_block(axes, box, nullptr, nullptr, name);
}

Block padded_block_of(size_t axes, const cohort_box_t &own, const size_t *before, const size_t *after) {
  return make_block(axes, own, before, after, {"own with its layers"});
}

void cut_at_periods(const Block &block, const Periods &periods, const EntryName &name, pool::Array<Block> &parts) {
  const Region &whole = block.region;
  uint64_t images = 1;
  for (size_t axis = 0; axis < most_axes; ++axis) {
    if (periods[axis] == 0) continue;
    images *= steps(floor_divide(whole.first[axis], periods[axis]), floor_divide(whole.last[axis], periods[axis])) + 1;
  }
  if (images > most_images) {
    fail(COHORT_ERR_UNSUPPORTED, name.text(), " reaches into ", images, " periodic images of the grid, but at most ",
         most_images, " are supported; are the periods right?");
  }

  Region part = whole;
  for (uint64_t image = 0; image < images; ++image) {
    for (size_t axis = 0; axis < most_axes; ++axis) {
      if (periods[axis] == 0) continue;
      const auto rest = static_cast<int64_t>(steps(part.first[axis], whole.last[axis]));
      part.last[axis] =
          part.first[axis] + std::min(rest, periods[axis] - 1 - floor_modulo(part.first[axis], periods[axis]));
    }
    parts.push_back(block.part(part));
    for (size_t axis = most_axes; axis-- > 0;) {
      const bool is_last = part.last[axis] == whole.last[axis];
      part.first[axis] = is_last ? whole.first[axis] : part.last[axis] + 1;
      if (!is_last) break;
    }
  }
}

Point shift_of(const Block &part, const Periods &periods) {
  Point shift{};
  for (size_t axis = 0; axis < most_axes; ++axis) {
    if (periods[axis] != 0) shift[axis] = floor_divide(part.region.first[axis], periods[axis]);
  }
  return shift;
}

void wrap(Block &part, const Periods &periods) {
  Region &region = part.region;
  for (size_t axis = 0; axis < most_axes; ++axis) {
    if (periods[axis] == 0) continue;
    const int64_t reach = region.last[axis] - region.first[axis];
    region.first[axis] = floor_modulo(region.first[axis], periods[axis]);
    region.last[axis] = region.first[axis] + reach;
  }
}

}  // namespace cohort::patterns
