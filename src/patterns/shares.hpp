// Sorts the items of an array by the rank that each is for, in linear time and with no table of the group's size.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "cohort.h"
#include "support/pool.hpp"

namespace cohort::patterns {

// The part of an array that goes to one rank, or has come from it.
struct Share {
  int rank;
  size_t first;
  size_t count;

  size_t end() const { return first + count; }
  template <class T>
  std::span<const T> of(const pool::Array<T> &array) const {
    return {array.data() + first, count};
  }
};

// They ascend by rank, and none is empty.
using Shares = pool::Vector<Share>;

template <class Index>
struct Sorted {
  pool::Array<Index> order;  // the items' indices, which ascend within each share
  Shares shares;

  // Lists item_at(index) for all shares, each in its place.
  template <class ItemAt>
  auto gather(ItemAt item_at) const {
    pool::Array<decltype(item_at(Index{}))> items(order.size());
    for (const Share &share : shares) std::ranges::transform(share.of(order), items.data() + share.first, item_at);
    return items;
  }
};

// Item i is for rank to[i]. Those for COHORT_NO_RANK are in no share, and any other rank out of range is refused.
// `Index` is uint32_t or size_t, and holds to.size().
template <class Index>
Sorted<Index> sort_by_rank(std::span<const int> to, int ranks);

}  // namespace cohort::patterns
