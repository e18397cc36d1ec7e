// Whether layouts share items.
#pragma once

#include <algorithm>
#include <vector>

#include "layout/layout.hpp"

namespace cohort::layout {

// A set of the items of one range, as a bit for each. Items outside that range are ignored.
class ItemSet {
 public:
  // Such a set takes 512 MiB. Only layouts that span several allocations have wider ranges.
  static constexpr ptrdiff_t widest = ptrdiff_t{1} << 32;

  explicit ItemSet(Range range) : range_(range), words_(static_cast<size_t>(range.end - range.begin) / 64 + 1) {}

  // Says whether some item was there already, or is listed twice.
  bool add(const Layout &layout) { return visit<true>(layout); }
  bool meets(const Layout &layout) { return visit<false>(layout); }

 private:
  template <bool adds>
  bool visit(const Layout &layout) {
    uint64_t found = 0;
    layout.for_each_run([&](ptrdiff_t offset, size_t items) {
      const ptrdiff_t end = std::min(offset + static_cast<ptrdiff_t>(items), range_.end) - range_.begin;
      for (ptrdiff_t bit = std::max(offset - range_.begin, ptrdiff_t{0}); bit < end;) {
        const ptrdiff_t count = std::min(64 - bit % 64, end - bit);
        const uint64_t mask = ~uint64_t{0} >> (64 - count) << bit % 64;
        uint64_t &word = words_[static_cast<size_t>(bit / 64)];
        found |= word & mask;
        if (adds) word |= mask;
        bit += count;
      }
    });
    return found != 0;
  }

  Range range_;
  std::vector<uint64_t> words_;
};

}  // namespace cohort::layout
