#include "layout/sweep.hpp"

#include <cstdlib>
#include <utility>

#include "layout/movers.hpp"
#include "layout/transpose.hpp"

namespace cohort::layout {
namespace {

// The axes come by value, since a store of bytes could otherwise alias them.
template <class Mover>
[[gnu::noinline]] void nest(const Sweep &all, const Mover move) {
  const auto [fast, middle, slow] = all.axes;
  std::byte *to_plane = all.to;
  const std::byte *from_plane = all.from;
  for (size_t k = slow.extent; k != 0; --k, to_plane += slow.to, from_plane += slow.from) {
    std::byte *to_row = to_plane;
    const std::byte *from_row = from_plane;
    if (fast.extent == 2) {
      for (size_t j = middle.extent; j != 0; --j, to_row += middle.to, from_row += middle.from) {
        move(to_row, from_row);
        move(to_row + fast.to, from_row + fast.from);
      }
      continue;
    }
    for (size_t j = middle.extent; j != 0; --j, to_row += middle.to, from_row += middle.from) {
      std::byte *to = to_row;
      const std::byte *from = from_row;
      for (size_t i = fast.extent; i != 0; --i, to += fast.to, from += fast.from) move(to, from);
    }
  }
}

template <class Mover>
[[gnu::noinline]] void gather_with(std::byte *dense, const std::byte *array, std::span<const uint32_t> indices,
                                   const Mover move) {
#pragma GCC unroll 4
  for (const uint32_t index : indices) {
    move(dense, array + size_t{index} * move.bytes);
    dense += move.bytes;
  }
}

template <class Mover>
[[gnu::noinline]] void scatter_with(std::byte *array, const std::byte *dense, std::span<const uint32_t> indices,
                                    const Mover move) {
#pragma GCC unroll 4
  for (const uint32_t index : indices) {
    move(array + size_t{index} * move.bytes, dense);
    dense += move.bytes;
  }
}

}  // namespace

void sweep(const Sweep &sweep, const Store &store) {
  if (store.reduction == nullptr && is_transpose(sweep)) return transpose(sweep, store.bypasses_caches);
  movers::with_mover(sweep.bytes, store, [&](auto move) { nest(sweep, move); });
}

void gather(std::byte *dense, const std::byte *array, std::span<const uint32_t> indices, size_t item_bytes,
            const Store &store) {
  movers::with_mover(item_bytes, store, [&](auto move) { gather_with(dense, array, indices, move); });
}

void scatter(std::byte *array, const std::byte *dense, std::span<const uint32_t> indices, size_t item_bytes,
             const Store &store) {
  movers::with_mover(item_bytes, store, [&](auto move) { scatter_with(array, dense, indices, move); });
}

}  // namespace cohort::layout
