#include "patterns/bins.hpp"

#include <bit>

#include "support/hash.hpp"

namespace cohort::patterns {
namespace {

constexpr unsigned most_side_bits = 63;
// With fewer the hash would load the ranks unevenly. With more, a rank with many holdings would have more partners.
constexpr uint64_t bins_per_rank = 16;

}  // namespace

void Census::add(const Region &region) {
  ++regions;
  for (size_t axis = 0; axis < most_axes; ++axis)
    extent_bits[axis] += static_cast<uint64_t>(std::bit_width(region.extent(axis) - 1));
}

Bins::Bins(const Region &bounds, const Census &census, int ranks)
    : bounds_(bounds), regions_(census.regions), ranks_(static_cast<uint64_t>(ranks)) {
  for (size_t axis = 0; axis < most_axes; ++axis)
    side_bits_[axis] = std::min(static_cast<unsigned>(census.extent_bits[axis] / regions_), most_side_bits);
  // A round that finds no axis to widen also ends the loop.
  for (uint64_t bins = regions_, before = 0; bins != before;) {
    before = bins;
    for (size_t axis = 0; axis < most_axes && bins > bins_per_rank * ranks_; ++axis) {
      if (!is_cut(axis) || side_bits_[axis] == most_side_bits) continue;
      ++side_bits_[axis];
      bins /= 2;
    }
  }
}

void Bins::widen() {
  for (unsigned &bits : side_bits_) bits = std::min(bits + 1, most_side_bits);
}

// Twice what holdings of a bin's size come to, and a few holdings that go to all ranks.
uint64_t Bins::budget() const {
  uint64_t copies = 2 * regions_;
  for (size_t axis = 0; axis < most_axes; ++axis) copies *= is_cut(axis) ? 2 : 1;
  return copies + 8 * ranks_;
}

Bins::Index Bins::bin_of(const Point &point) const {
  Index bin;
  for (size_t axis = 0; axis < most_axes; ++axis)
    bin[axis] = steps(bounds_.first[axis], point[axis]) >> side_bits_[axis];
  return bin;
}

uint64_t Bins::copies(const Region &region) const {
  if (!region.overlaps(bounds_)) return 0;
  const Region inside = region.intersection(bounds_);
  const Index first = bin_of(inside.first);
  const Index last = bin_of(inside.last);
  uint64_t bins = 1;
  for (size_t axis = 0; axis < most_axes; ++axis)
    bins = std::min(bins * (std::min(last[axis] - first[axis], ranks_) + 1), ranks_);
  return bins;
}

void Bins::add_ranks(const Region &region, pool::Vector<int> &ranks) const {
  const uint64_t bins = copies(region);
  if (bins == 0) return;
  if (bins == ranks_) {
    for (uint64_t rank = 0; rank < ranks_; ++rank) ranks.push_back(static_cast<int>(rank));
    return;
  }
  const Region inside = region.intersection(bounds_);
  const Index first = bin_of(inside.first);
  const Index last = bin_of(inside.last);
  Index bin = first;
  for (uint64_t i = 0; i < bins; ++i) {
    ranks.push_back(static_cast<int>((digest_of(bin) >> 32) * ranks_ >> 32));
    for (size_t axis = 0; axis < most_axes && bin[axis]++ == last[axis]; ++axis) bin[axis] = first[axis];
  }
  const auto added = ranks.end() - static_cast<ptrdiff_t>(bins);
  std::sort(added, ranks.end());
  ranks.erase(std::unique(added, ranks.end()), ranks.end());
}

}  // namespace cohort::patterns
