// How one run of bytes is copied or folded. A loop is compiled for each mover, so that a short run costs no call.
#pragma once

#include <cstring>

#include "layout/sweep.hpp"
#include "support/cache_line.hpp"
#include "support/copy.hpp"

namespace cohort::layout::movers {

// Copies in one register where the processor has one of that size. GCC splits a memcpy of 32 bytes even then.
template <size_t size>
[[gnu::always_inline]] inline void move(std::byte *to, const std::byte *from) {
  if constexpr (size == 32) {
    using Vector [[gnu::vector_size(32)]] = uint64_t;
    struct [[gnu::packed, gnu::may_alias]] Unaligned {
      Vector value;
    };
    reinterpret_cast<Unaligned *>(to)->value = reinterpret_cast<const Unaligned *>(from)->value;
  } else {
    std::memcpy(to, from, size);
  }
}

// Whether a mover gains from registers of 32 bytes.
template <class Mover>
inline constexpr bool is_wide = requires {
  requires Mover::is_wide;
};

template <size_t size>
struct Fixed {
  static constexpr size_t bytes = size;
  void operator()(std::byte *to, const std::byte *from) const { std::memcpy(to, from, size); }
};

// From one to two times the size, as two moves that may overlap.
template <size_t size>
struct Overlapping {
  static constexpr bool is_wide = size == 32;
  size_t bytes;
  void operator()(std::byte *to, const std::byte *from) const {
    move<size>(to, from);
    move<size>(to + bytes - size, from + bytes - size);
  }
};

// Also for long runs. There memcpy takes a string instruction, which on Zen 3 is many times slower if the two sides lie
// a few bytes apart in their pages, as an array from malloc and a buffer in shared memory do.
struct Looping {
  static constexpr bool is_wide = true;
  static constexpr size_t step = 64;
  size_t bytes;
  void operator()(std::byte *to, const std::byte *from) const {
    constexpr Overlapping<step / 2> one_step{step};
    for (size_t at = 0; at < bytes - step; at += step) {
      one_step(to + at, from + at);
      asm volatile("");  // The compiler would turn the loop back into a call.
    }
    one_step(to + bytes - step, from + bytes - step);
  }
};

struct PastCaches {
  // Partial lines at both ends of a shorter run would cost more than the whole ones save.
  static constexpr size_t least_bytes = 8 * line_bytes;
  size_t bytes;
  void operator()(std::byte *to, const std::byte *from) const { copy_past_caches(to, from, bytes); }
};

// Sums of one or a few numbers are what simulations fold most.
template <class Number>
struct Sum {
  size_t bytes;
  static void add(std::byte *to, const std::byte *from) {
    Number left{};
    Number right{};
    std::memcpy(&left, to, sizeof left);
    std::memcpy(&right, from, sizeof right);
    left += right;
    std::memcpy(to, &left, sizeof left);
  }
  void operator()(std::byte *to, const std::byte *from) const {
    for (size_t at = 0; at < bytes; at += sizeof(Number)) add(to + at, from + at);
  }
};

template <class Number>
struct SingleSum {
  static constexpr size_t bytes = sizeof(Number);
  void operator()(std::byte *to, const std::byte *from) const { Sum<Number>::add(to, from); }
};

struct Fold {
  size_t bytes;
  const reduce::Reduction &reduction;
  size_t count = bytes / reduction.element_size();
  void operator()(std::byte *to, const std::byte *from) const {
    static constexpr double factors[] = {1, 1};
    const void *const inputs[] = {to, from};
    reduction.fold(to, inputs, factors, 2, count);
  }
};

template <class Number, class Loop>
void with_sum(size_t bytes, const Loop &loop) {
  bytes == sizeof(Number) ? loop(SingleSum<Number>{}) : loop(Sum<Number>{bytes});
}

// Calls loop(mover) with the best one for runs of this size.
template <class Loop>
void with_folder(size_t bytes, const reduce::Reduction &reduction, const Loop &loop) {
  // The reduction's own vector kernel is faster on a longer run.
  constexpr size_t longest_scalar_sum = 96;
  switch (reduction.operator_kind() == COHORT_SUM && bytes <= longest_scalar_sum ? reduction.dtype() : 0) {
    case COHORT_FLOAT64:
    case COHORT_COMPLEX_FLOAT64:
      return with_sum<double>(bytes, loop);
    case COHORT_FLOAT32:
    case COHORT_COMPLEX_FLOAT32:
      return with_sum<float>(bytes, loop);
    default:
      return loop(Fold{bytes, reduction});
  }
}

template <class Loop>
[[gnu::always_inline]] inline void with_mover(size_t bytes, const Store &store, const Loop &loop) {
  if (store.reduction != nullptr) return with_folder(bytes, *store.reduction, loop);
  if (bytes == 8) return loop(Fixed<8>{});
  if (store.bypasses_caches && bytes >= PastCaches::least_bytes) return loop(PastCaches{bytes});
  if (bytes > Looping::step) return loop(Looping{bytes});
  if (bytes > 32) return loop(Overlapping<32>{bytes});
  if (bytes > 16) return loop(Overlapping<16>{bytes});
  if (bytes == 16) return loop(Fixed<16>{});
  if (bytes == 4) return loop(Fixed<4>{});
  if (bytes > 8) return loop(Overlapping<8>{bytes});
  if (bytes > 4) return loop(Overlapping<4>{bytes});
  bytes == 1 ? loop(Fixed<1>{}) : loop(Overlapping<2>{bytes});
}

}  // namespace cohort::layout::movers
