// An endless sequence of elements that repeats with a short period, so that buffers of any size are filled and checked
// at the speed of memory. Starting at another phase gives other data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tools/bench/elements.hpp"

namespace cohort::bench {

class Sequence {
 public:
  // A prime, so that data shifted by whole chunks or vectors doesn't match.
  static constexpr size_t period = 1021;

  // For calls that only move data. The same on all ranks.
  static Sequence to_move(const Type &type);
  // What `rank` of `size` gives to a reduction.
  static Sequence input(const Type &type, const Operator &op, int rank, int size);
  // The inputs of the first `ranks` of `size`, reduced by a scalar loop.
  static Sequence reduced(const Type &type, const Operator &op, int ranks, int size);

  size_t element_size() const { return element_size_; }

  void fill(std::byte *data, size_t count, size_t phase) const;
  uint64_t count_wrong(const std::byte *data, size_t count, size_t phase) const;

 private:
  template <class Function>
  Sequence(const Type &type, Function value_at);
  bool matches(const std::byte *element, const std::byte *expected) const;

  size_t element_size_;
  size_t part_size_;    // half of a complex element; otherwise all of it
  uint64_t slack_ = 0;  // the units in the last place by which a part may be off
  std::vector<std::byte> two_periods_;
};

}  // namespace cohort::bench
