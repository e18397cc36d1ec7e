// Sorts the items of an array by the rank that each is for, in linear time and with no table of the group's size.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "cohort.h"
#include "support/error.hpp"
#include "support/pool.hpp"

namespace cohort::patterns {

template <class T>
struct UninitializedAllocator : pool::Allocator<T> {
  using pool::Allocator<T>::Allocator;
  template <class Element>
  void construct(Element *place) {
    new (place) Element;
  }
};

// New elements are not cleared, so pages that are never used cost nothing.
template <class T>
using Array = std::vector<T, UninitializedAllocator<T>>;

// The part of an array that goes to one rank, or has come from it.
struct Share {
  int rank;
  size_t first;
  size_t count;

  size_t end() const { return first + count; }
  template <class T>
  std::span<const T> of(const Array<T> &array) const {
    return {array.data() + first, count};
  }
};

// They ascend by rank, and none is empty.
using Shares = pool::Vector<Share>;

template <class Index>
struct Sorted {
  Array<Index> order;  // the items' indices, which ascend within each share
  Shares shares;

  // Lists item_at(index) for all shares, each in its place.
  template <class ItemAt>
  auto gather(ItemAt item_at) const {
    Array<decltype(item_at(Index{}))> items(order.size());
    for (const Share &share : shares) {
      for (size_t i = share.first, end = share.end(); i < end; ++i) items[i] = item_at(order[i]);
    }
    return items;
  }
};

namespace detail {

// A stable radix sort of `from` into `to`, by keys up to `greatest`. It overwrites `from`.
template <class Index, class KeyOf>
void radix_sort(std::span<Index> from, std::span<Index> to, uint32_t greatest, KeyOf key_of) {
  constexpr unsigned digit_bits = 8;
  constexpr uint32_t digit_mask = (1U << digit_bits) - 1;
  Index *const result = to.data();
  for (unsigned shift = 0; shift < 32 && greatest >> shift != 0; shift += digit_bits) {
    std::array<Index, digit_mask + 1> next;
    const size_t digits = std::min(greatest >> shift, digit_mask) + 1;
    std::fill_n(next.begin(), digits, 0);
    for (const Index index : from) ++next[key_of(index) >> shift & digit_mask];
    Index total = 0;
    for (size_t digit = 0; digit < digits; ++digit) total += std::exchange(next[digit], total);
    for (const Index index : from) to[next[key_of(index) >> shift & digit_mask]++] = index;
    std::swap(from, to);
  }
  if (from.data() != result) std::ranges::copy(from, result);
}

// A guess at the rank that most items are for, by a majority vote among a few of them.
inline int commonest(std::span<const int> to) {
  constexpr size_t samples = 8;
  int candidate = COHORT_NO_RANK;
  int lead = 0;
  for (size_t i = 0, step = to.size() / samples + 1; i < to.size(); i += step) {
    if (lead == 0) candidate = to[i];
    lead += to[i] == candidate ? 1 : -1;
  }
  return candidate;
}

[[noreturn, gnu::cold]] inline void raise_bad_rank(std::span<const int> to, int ranks) {
  const auto bad =
      std::ranges::find_if(to, [&](int rank) { return rank != COHORT_NO_RANK && (rank < 0 || rank >= ranks); });
  fail(COHORT_ERR_ARGUMENT, "to[", bad - to.begin(), "] is ", *bad, ", but the group's ranks are 0 to ", ranks - 1,
       "; COHORT_NO_RANK passes over a run");
}

}  // namespace detail

// Item i is for rank to[i]. Those for COHORT_NO_RANK are in no share. `Index` must hold to.size().
template <class Index>
Sorted<Index> sort_by_rank(std::span<const int> to, int ranks) {
  Sorted<Index> sorted{Array<Index>(to.size()), {}};
  if (to.empty()) return sorted;

  // Usually most items are for one rank. A counting sort would wait for that rank's counter at each of them, and a
  // branch would often be mispredicted. So each index is written to both lists, and only one of the lists grows.
  const int common = detail::commonest(to);
  Array<Index> others(to.size());
  Index *const order = sorted.order.data();
  Index *const other = others.data();
  size_t kept = 0;
  for (size_t i = 0; i < to.size(); ++i) {
    const bool is_common = to[i] == common;
    order[kept] = other[i - kept] = static_cast<Index>(i);
    kept += static_cast<size_t>(is_common);
  }
  const std::span<Index> rest(other, to.size() - kept);

  int least = rest.empty() ? common : to[rest[0]];
  int greatest = least;
  for (const Index index : rest) {
    least = std::min(least, to[index]);
    greatest = std::max(greatest, to[index]);
  }
  const auto distance = [least](int rank) { return static_cast<uint32_t>(rank) - static_cast<uint32_t>(least); };
  detail::radix_sort(rest, {order + kept, rest.size()}, distance(greatest),
                     [&](Index index) { return distance(to[index]); });

  sorted.shares.reserve(4);
  const auto add = [&](int rank, size_t first, size_t end) {
    if (rank == COHORT_NO_RANK) return;
    if (rank < 0 || rank >= ranks) detail::raise_bad_rank(to, ranks);
    sorted.shares.push_back({rank, first, end - first});
  };
  bool has_common = false;
  for (size_t first = kept; first < to.size();) {
    const int rank = to[order[first]];
    const auto is_for_rank = [&](Index index) { return to[index] == rank; };
    const Index *end =
        rank == greatest ? order + to.size() : std::partition_point(order + first, order + to.size(), is_for_rank);
    if (rank > common && !std::exchange(has_common, true)) add(common, 0, kept);
    add(rank, first, static_cast<size_t>(end - order));
    first = static_cast<size_t>(end - order);
  }
  if (!has_common) add(common, 0, kept);
  return sorted;
}

}  // namespace cohort::patterns
