// How algorithms cut buffers: into one block for each rank, and into segments that fit in scratch.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/schedule/schedule.hpp"

namespace cohort::algorithms {

using schedule::Place;
using schedule::recv_buffer;
using schedule::Schedule;
using schedule::send_buffer;

// A position on the ring of ranks, from a number that is less than one turn off it.
constexpr int wrap(int rank, int size) {
  if (rank < 0) return rank + size;
  return rank < size ? rank : rank - size;
}

// Consecutive elements, or bytes.
struct Extent {
  size_t first = 0;
  size_t count = 0;

  constexpr size_t end() const { return first + count; }
  constexpr Extent times(size_t unit) const { return {first * unit, count * unit}; }

  // The part of `other` within this. It lies within this even when it is empty.
  constexpr Extent clip(Extent other) const {
    const size_t low = std::clamp(other.first, first, end());
    return {low, std::clamp(other.end(), first, end()) - low};
  }

  // The part that `relative` names, counting from the start of this.
  constexpr Extent slice(Extent relative) const { return clip({first + relative.first, relative.count}); }
};

// [0, total) in pieces of at most `limit`. A total of 0 gives one empty piece, so that an empty call still sends its
// first messages, and a peer with another count notices.
class Segments {
 public:
  struct Iterator {
    size_t first, limit, total;

    Extent operator*() const { return {first, std::min(limit, total - first)}; }
    void operator++() { first += limit; }
    bool operator!=(size_t end) const { return first < end; }
  };

  Segments(size_t total, size_t limit) : total_(total), limit_(std::max<size_t>(limit, 1)) {}

  size_t longest() const { return std::min(total_, limit_); }
  Iterator begin() const { return {0, limit_, total_}; }
  size_t end() const { return std::max<size_t>(total_, 1); }

 private:
  size_t total_, limit_;
};

// How many partials, or elements, fit in one segment of scratch. It may be none.
inline size_t segment_elements(const Shape &shape) {
  return shape.segment_bytes / std::max(shape.element_size, shape.partial_size);
}

// Where each rank's block lies in a buffer.
class Blocks {
 public:
  // Back to back over `whole`, and as equal as they can be.
  static Blocks even(Extent whole, int parts) {
    const auto divisor = static_cast<size_t>(parts);
    return {whole.first, whole.count / divisor, whole.count % divisor, {}, {}};
  }

  // In elements, for a collective or its v form.
  static Blocks sent(const Shape &shape) { return {0, shape.count, 0, shape.send_counts, shape.send_offsets}; }
  static Blocks received(const Shape &shape) { return {0, shape.count, 0, shape.recv_counts, shape.recv_offsets}; }

  Extent operator[](int rank) const {
    const auto index = static_cast<size_t>(rank);
    if (listed()) return {offsets_[index], counts_[index]};
    return {first_ + index * count_ + std::min(index, longer_), count_ + (index < longer_ ? 1 : 0)};
  }

  // Blocks [first, end), at least one, which lie back to back.
  Extent run(int first, int end) const {
    const size_t start = (*this)[first].first;
    return {start, (*this)[end - 1].end() - start};
  }

  // The end of the longest run that starts at `first`, up to `limit`.
  int run_end(int first, int limit) const {
    if (!listed()) return limit;
    int end = first + 1;
    while (end < limit && (*this)[end].first == (*this)[end - 1].end()) ++end;
    return end;
  }

  // The sum of the counts of blocks [first, end), wherever they lie.
  size_t total(int first, int end) const {
    if (listed()) return std::accumulate(counts_.begin() + first, counts_.begin() + end, size_t{0});
    return (*this)[end].first - (*this)[first].first;
  }

  size_t longest() const { return listed() ? *std::max_element(counts_.begin(), counts_.end()) : (*this)[0].count; }

 private:
  Blocks(size_t first, size_t count, size_t longer, std::span<const size_t> counts, std::span<const size_t> offsets)
      : first_(first), count_(count), longer_(longer), counts_(counts), offsets_(offsets) {}

  bool listed() const { return !counts_.empty(); }

  size_t first_, count_;
  size_t longer_;  // this many blocks at the start have one element more
  std::span<const size_t> counts_, offsets_;
};

// Scratch that is reserved when it is first used, so that a rank pays only for its own part in an algorithm.
class LazyScratch {
 public:
  LazyScratch(Schedule &out, size_t bytes) : out_(&out), bytes_(bytes) {}

  Place place() {
    if (!reserved_) place_ = out_->reserve(bytes_);
    reserved_ = true;
    return place_;
  }

 private:
  Schedule *out_;
  size_t bytes_;
  Place place_;
  bool reserved_ = false;
};

}  // namespace cohort::algorithms
