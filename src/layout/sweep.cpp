#include "layout/sweep.hpp"

#include <cstdlib>

#include "layout/movers.hpp"
#include "layout/transpose.hpp"

namespace cohort::layout {
namespace {

// The processor's own prefetching stops at each page, and can't follow indices. Short loops are left to its reordering.
constexpr size_t least_prefetched_rows = 32;
constexpr size_t indices_ahead = 32;
constexpr size_t least_prefetched_indices = 256;

// `to` and `from` step along `row`. With `is_pair`, each step also moves the run at the distances in `pair`.
template <bool is_pair, class Mover>
[[gnu::always_inline]] inline void move_row(std::byte *to, const std::byte *from, const Sweep::Axis row,
                                            const Sweep::Axis pair, const Mover move) {
  const auto step = [&] {
    move(to, from);
    if constexpr (is_pair) move(to + pair.to, from + pair.from);
    to += row.to;
    from += row.from;
  };
  if (row.extent < least_prefetched_rows) {
    for (size_t i = row.extent; i != 0; --i) step();
    return;
  }
  const ptrdiff_t ahead = move.bytes <= line_bytes ? 12 : 3;
  // The processor doesn't learn a run of a few lines before it ends.
  const auto span = static_cast<ptrdiff_t>(move.bytes <= 8 * line_bytes && std::abs(row.from) >= 4096 ? move.bytes : 0);
  for (size_t i = row.extent; i != 0; --i) {
    __builtin_prefetch(displaced(to, ahead * row.to), 1);
    __builtin_prefetch(displaced(from, ahead * row.from));
    for (ptrdiff_t at = line_bytes; at < span; at += line_bytes)
      __builtin_prefetch(displaced(from, ahead * row.from + at));
    step();
  }
}

// Field by field, since a wider load would wait for the stores that have just made the sweep.
[[gnu::always_inline]] inline Sweep::Axis load(const volatile Sweep::Axis &axis) {
  return {axis.extent, axis.to, axis.from};
}

template <class Mover>
[[gnu::always_inline]] inline void nest(const Sweep &all, const Mover move) {
  const Sweep::Axis fast = load(all.axes[0]);
  const Sweep::Axis middle = load(all.axes[1]);
  const Sweep::Axis slow = load(all.axes[2]);
  std::byte *to = all.to;
  const std::byte *from = all.from;
  for (size_t k = slow.extent; k != 0; --k, to += slow.to, from += slow.from) {
    if (fast.extent == 2) {
      move_row<true>(to, from, middle, fast, move);
      continue;
    }
    for (ptrdiff_t j = 0; j < static_cast<ptrdiff_t>(middle.extent); ++j)
      move_row<false>(to + j * middle.to, from + j * middle.from, fast, fast, move);
  }
}

// Calls move_item(offset in the array, offset among the dense items).
template <bool writes, class MoveItem>
[[gnu::always_inline]] inline void for_each_index(const std::byte *array, std::span<const uint32_t> indices,
                                                  size_t bytes, MoveItem move_item) {
  const size_t count = indices.size();
  const size_t prefetched = count >= least_prefetched_indices ? count - indices_ahead : 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < prefetched; ++i) {
    __builtin_prefetch(array + size_t{indices[i + indices_ahead]} * bytes, writes);
    move_item(size_t{indices[i]} * bytes, i * bytes);
  }
#pragma GCC unroll 4
  for (size_t i = prefetched; i < count; ++i) move_item(size_t{indices[i]} * bytes, i * bytes);
}

template <class Mover, class Loop>
[[gnu::noinline]] void run_narrow(const Mover move, const Loop loop) {
  loop(move);
}

#ifdef __x86_64__
const bool has_avx2 = __builtin_cpu_supports("avx2");

template <class Mover, class Loop>
[[gnu::target("avx2"), gnu::flatten, gnu::noinline]] void run_wide(const Mover move, const Loop loop) {
  loop(move);
}
#endif

// Calls loop(mover), compiled for that mover and this processor.
template <class Loop>
[[gnu::always_inline]] inline void run(size_t bytes, const Store &store, const Loop &loop) {
  movers::with_mover(bytes, store, [&]<class Mover>(Mover move) {
#ifdef __x86_64__
    if constexpr (movers::is_wide<Mover>) {
      if (has_avx2) return run_wide(move, loop);
    }
#endif
    run_narrow(move, loop);
  });
}

}  // namespace

void sweep(const Sweep &sweep, const Store &store) {
  if (store.reduction == nullptr && is_transpose(sweep)) return transpose(sweep, store.bypasses_caches);
  run(sweep.bytes, store, [&](auto move) { nest(sweep, move); });
}

void gather(std::byte *dense, const std::byte *array, std::span<const uint32_t> indices, size_t item_bytes,
            const Store &store) {
  run(item_bytes, store, [=](auto move) {
    for_each_index<false>(array, indices, move.bytes,
                          [=](size_t place, size_t packed) { move(dense + packed, array + place); });
  });
}

void scatter(std::byte *array, const std::byte *dense, std::span<const uint32_t> indices, size_t item_bytes,
             const Store &store) {
  run(item_bytes, store, [=](auto move) {
    for_each_index<true>(array, indices, move.bytes,
                         [=](size_t place, size_t packed) { move(array + place, dense + packed); });
  });
}

}  // namespace cohort::layout
