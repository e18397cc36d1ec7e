// Usually most items are for one rank. A counting sort would wait for that rank's counter at each of them, and a branch
// would often be mispredicted. So those are first split off without either, and only the rest are sorted.
#include "patterns/shares.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "support/error.hpp"

namespace cohort::patterns {
namespace {

// COHORT_NO_RANK comes first, and adds no high bits that would need sorting.
constexpr uint32_t key_of(int rank) { return static_cast<uint32_t>(rank) - static_cast<uint32_t>(COHORT_NO_RANK); }

// A guess at the rank that most items are for, by a majority vote among a few of them.
int commonest(std::span<const int> to) {
  constexpr size_t samples = 8;
  int candidate = COHORT_NO_RANK;
  int lead = 0;
  for (size_t i = 0, step = to.size() / samples + 1; i < to.size(); i += step) {
    if (lead == 0) candidate = to[i];
    lead += to[i] == candidate ? 1 : -1;
  }
  return candidate;
}

// What splitting has found so far.
struct Split {
  size_t done = 0;
  size_t kept = 0;
  // The bits that are set in some key of the other items, and in all.
  uint32_t in_some = 0;
  uint32_t in_all = UINT32_MAX;
};

constexpr size_t lanes = 4;
using Lanes [[gnu::vector_size(lanes * sizeof(uint32_t))]] = uint32_t;

// For each set of lanes, as a mask: their numbers, packed to the front, and how many they are.
struct Packings {
  alignas(Lanes) std::array<std::array<uint32_t, lanes>, 1U << lanes> numbers{};
  std::array<uint8_t, 1U << lanes> counts{};

  constexpr Packings() {
    for (unsigned mask = 0; mask < numbers.size(); ++mask) {
      for (uint32_t lane = 0; lane < lanes; ++lane) {
        if ((mask >> lane & 1U) != 0) numbers[mask][counts[mask]++] = lane;
      }
    }
  }
};
constexpr Packings packings;

// Writes whole vectors to both lists, and advances each by the lanes that belong there.
Split split_vectors(std::span<const int> to, int common, uint32_t *kept_list, uint32_t *other_list) {
  constexpr uint32_t all_lanes = (1U << lanes) - 1;
  Split split;
  Lanes first{}, in_some{}, in_all = ~in_some;
  for (; split.done + lanes <= to.size(); split.done += lanes, first += lanes) {
    Lanes keys;
    std::memcpy(&keys, &to[split.done], sizeof keys);
    keys += key_of(0);
    const auto is_common = std::bit_cast<Lanes>(keys == key_of(common));
    in_some |= keys & ~is_common;
    in_all &= keys | is_common;
    const auto halves = std::bit_cast<std::array<uint64_t, 2>>(is_common & Lanes{1, 2, 4, 8});
    const uint64_t both = halves[0] | halves[1];
    const auto mask = static_cast<uint32_t>(both | both >> 32);
    const Lanes kept = first + std::bit_cast<Lanes>(packings.numbers[mask]);
    const Lanes others = first + std::bit_cast<Lanes>(packings.numbers[mask ^ all_lanes]);
    std::memcpy(kept_list + split.kept, &kept, sizeof kept);
    std::memcpy(other_list + (split.done - split.kept), &others, sizeof others);
    split.kept += packings.counts[mask];
  }
  for (size_t lane = 0; lane < lanes; ++lane) {
    split.in_some |= in_some[lane];
    split.in_all &= in_all[lane];
  }
  return split;
}

template <class Index>
Split split_off(std::span<const int> to, int common, Index *kept_list, Index *other_list) {
  Split split;
  if constexpr (std::is_same_v<Index, uint32_t>) split = split_vectors(to, common, kept_list, other_list);
  for (; split.done < to.size(); ++split.done) {
    const bool is_common = to[split.done] == common;
    kept_list[split.kept] = other_list[split.done - split.kept] = static_cast<Index>(split.done);
    split.kept += static_cast<size_t>(is_common);
    split.in_some |= is_common ? 0 : key_of(to[split.done]);
    split.in_all &= is_common ? UINT32_MAX : key_of(to[split.done]);
  }
  return split;
}

// A stable sort of the indices in `from` into `result`, by the digits in which their keys differ. It overwrites `from`.
template <class Index>
void radix_sort(std::span<const int> to, const Split &split, std::span<Index> from, Index *result) {
  constexpr unsigned digit_bits = 8;
  constexpr uint32_t digit_mask = (1U << digit_bits) - 1;
  std::span<Index> other(result, from.size());
  for (unsigned shift = 0; shift < 32; shift += digit_bits) {
    if (((split.in_some & ~split.in_all) >> shift & digit_mask) == 0) continue;
    const auto digit_of = [&](Index index) { return key_of(to[index]) >> shift & digit_mask; };
    std::array<Index, digit_mask + 1> next;
    const size_t digits = (split.in_some >> shift & digit_mask) + 1;
    std::fill_n(next.begin(), digits, 0);
    for (const Index index : from) ++next[digit_of(index)];
    Index total = 0;
    for (size_t digit = 0; digit < digits; ++digit) total += std::exchange(next[digit], total);
    for (const Index index : from) other[next[digit_of(index)]++] = index;
    std::swap(from, other);
  }
  if (from.data() != result) std::ranges::copy(from, result);
}

[[noreturn, gnu::cold]] void raise_bad_rank(std::span<const int> to, int ranks) {
  const auto bad =
      std::ranges::find_if(to, [&](int rank) { return rank != COHORT_NO_RANK && (rank < 0 || rank >= ranks); });
  fail(COHORT_ERR_ARGUMENT, "to[", bad - to.begin(), "] is ", *bad, ", but the group's ranks are 0 to ", ranks - 1,
       "; COHORT_NO_RANK passes over a run");
}

}  // namespace

template <class Index>
Sorted<Index> sort_by_rank(std::span<const int> to, int ranks) {
  Sorted<Index> sorted{pool::Array<Index>(to.size()), {}};
  if (to.empty()) return sorted;
  Index *const order = sorted.order.data();
  Index *const end = order + to.size();
  const int common = commonest(to);
  pool::Array<Index> others(to.size());
  const Split split = split_off(to, common, order, others.data());
  radix_sort(to, split, std::span(others).first(to.size() - split.kept), order + split.kept);

  sorted.shares.reserve(2);
  const auto add = [&](int rank, const Index *first, const Index *last) {
    if (rank == COHORT_NO_RANK) return;
    if (rank < 0 || rank >= ranks) raise_bad_rank(to, ranks);
    sorted.shares.push_back({rank, static_cast<size_t>(first - order), static_cast<size_t>(last - first)});
  };
  bool has_common = false;
  for (Index *first = order + split.kept; first != end;) {
    const int rank = to[*first];
    const auto is_for_rank = [&](Index index) { return to[index] == rank; };
    Index *const next = is_for_rank(end[-1]) ? end : std::partition_point(first, end, is_for_rank);
    if (rank > common && !std::exchange(has_common, true)) add(common, order, order + split.kept);
    add(rank, first, next);
    first = next;
  }
  if (!has_common) add(common, order, order + split.kept);
  return sorted;
}

template Sorted<uint32_t> sort_by_rank(std::span<const int>, int);
template Sorted<size_t> sort_by_rank(std::span<const int>, int);

}  // namespace cohort::patterns
