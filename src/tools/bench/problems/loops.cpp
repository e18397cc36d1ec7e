#include "tools/bench/problems/loops.hpp"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstring>

namespace cohort::bench {
namespace {

// The distributed build is for any processor of its architecture, but a user would compile for the one at hand.
#ifdef __x86_64__
template <class Loop>
[[gnu::target("avx2"), gnu::flatten]] void run_with_avx2(Loop loop) {
  loop();
}
#endif

template <class Loop>
[[gnu::flatten]] void run_natively(Loop loop) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(loop);
#endif
  loop();
}

using FourDoubles [[gnu::vector_size(32), gnu::aligned(8), gnu::may_alias]] = double;
using TwoDoubles [[gnu::vector_size(16), gnu::may_alias]] = double;

void copy_four(double *to, const double *from) {
  *reinterpret_cast<FourDoubles *>(to) = *reinterpret_cast<const FourDoubles *>(from);
}

// For four doubles or more, but too few to be worth a call.
void copy_short_run(double *to, const double *from, size_t length) {
  for (size_t i = 0; i + 4 < length; i += 4) {
    copy_four(to + i, from + i);
    asm volatile("");  // The compiler would turn the loop back into memcpy.
  }
  copy_four(to + length - 4, from + length - 4);
}

template <class CopyRun>
void sweep(TwoBoxes to, TwoBoxes from, size_t rows, size_t planes, CopyRun copy_run) {
  run_natively([=] {
    const TwoBoxes target = to;  // Copies that no store can alias stay in registers.
    const TwoBoxes source = from;
    const CopyRun copy = copy_run;
    for (size_t z = 0, z_end = planes, y_end = rows; z < z_end; ++z) {
      size_t to_at = z * target.z_stride;
      size_t from_at = z * source.z_stride;
      for (size_t y = 0; y < y_end; ++y, to_at += target.y_stride, from_at += source.y_stride) {
        copy(target.first[0] + to_at, source.first[0] + from_at);
        copy(target.first[1] + to_at, source.first[1] + from_at);
      }
    }
  });
}

template <size_t length>
constexpr auto copy_exactly = [](double *to, const double *from) { std::memcpy(to, from, length * sizeof *to); };

TwoDoubles load(const Complex *from) { return *reinterpret_cast<const TwoDoubles *>(from); }

template <Stores stores>
void store(Complex *to, TwoDoubles value) {
#ifdef __x86_64__
  if constexpr (stores == Stores::streaming) return _mm_stream_pd(&to->real, value);
#endif
  *reinterpret_cast<TwoDoubles *>(to) = value;
}

constexpr size_t in_line = 64 / sizeof(Complex);

// Reads whole cache lines, and writes whole ones.
template <Stores stores>
void transpose_square(Complex *to, size_t to_stride, const Complex *from, size_t from_stride) {
  TwoDoubles square[in_line][in_line];
#pragma GCC unroll 16
  for (size_t i = 0; i < in_line * in_line; ++i) {
    square[i % in_line][i / in_line] = load(from + i / in_line * from_stride + i % in_line);
  }
#pragma GCC unroll 16
  for (size_t i = 0; i < in_line * in_line; ++i) {
    store<stores>(to + i / in_line * to_stride + i % in_line, square[i / in_line][i % in_line]);
  }
}

template <Stores stores>
void transpose_squares(Complex *to, size_t to_stride, const Complex *from, size_t from_stride, size_t rows,
                       size_t columns) {
  constexpr size_t tile_rows = 64;
  constexpr size_t tile_columns = 128;
  for (size_t left = 0; left < columns; left += tile_columns) {
    for (size_t top = 0; top < rows; top += tile_rows) {
      for (size_t c = left; c < std::min(left + tile_columns, columns); c += in_line) {
        for (size_t r = top; r < std::min(top + tile_rows, rows); r += in_line) {
          transpose_square<stores>(to + c * to_stride + r, to_stride, from + r * from_stride + c, from_stride);
        }
      }
    }
  }
}

// The compiler would drop stores that it knew to change nothing.
double unknown_zero() {
  static const volatile double zero = 0;
  return zero;
}

}  // namespace

void copy_boxes(const TwoBoxes &to, const TwoBoxes &from, std::array<size_t, 3> shape) {
  constexpr size_t longest_short_run = 128;
  const bool rows_touch = to.y_stride == shape[0] && from.y_stride == shape[0];
  const size_t run = rows_touch ? shape[0] * shape[1] : shape[0];
  const auto sweep_with = [&](auto copy_run) { sweep(to, from, rows_touch ? 1 : shape[1], shape[2], copy_run); };
  if (run == 1) return sweep_with(copy_exactly<1>);
  if (run == 2) return sweep_with(copy_exactly<2>);
  if (run == 3) return sweep_with(copy_exactly<3>);
  if (run <= longest_short_run) return sweep_with([run](double *t, const double *f) { copy_short_run(t, f, run); });
  sweep_with([run](double *t, const double *f) { std::memcpy(t, f, run * sizeof *t); });
}

void gather(double *__restrict to, const double *__restrict from, const int *__restrict indices, size_t count) {
  // Whole vectors make a quarter of the stores, and the buffer's lines are slow to take from the core that read them.
  const size_t whole = count / 4 * 4;
  run_natively([=] {
    double *const target = to;
    const double *const source = from;
    const int *at = indices;
    for (size_t i = 0, end = whole; i < end; i += 4, at += 4) {
      *reinterpret_cast<FourDoubles *>(target + i) =
          FourDoubles{source[at[0]], source[at[1]], source[at[2]], source[at[3]]};
    }
  });
  for (size_t i = whole; i < count; ++i) to[i] = from[indices[i]];
}

void add_at(double *__restrict to, const double *__restrict from, const int *__restrict indices, size_t count) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) to[indices[i]] += from[i];
}

void copy_rows(Complex *to, size_t to_stride, const Complex *from, size_t from_stride, size_t rows, size_t columns,
               Stores stores) {
  for (size_t r = 0; r < rows; ++r, to += to_stride, from += from_stride) {
    if (stores == Stores::cached) {
      std::memcpy(to, from, columns * sizeof *to);
      continue;
    }
#pragma GCC unroll 4
    for (size_t c = 0; c < columns; ++c) store<Stores::streaming>(to + c, load(from + c));
  }
}

void transpose_rows(Complex *to, size_t to_stride, const Complex *from, size_t from_stride, size_t rows, size_t columns,
                    Stores stores) {
  const size_t whole_rows = rows / in_line * in_line;
  const size_t whole_columns = columns / in_line * in_line;
  run_natively([=] {
    if (stores == Stores::streaming) {
      transpose_squares<Stores::streaming>(to, to_stride, from, from_stride, whole_rows, whole_columns);
    } else {
      transpose_squares<Stores::cached>(to, to_stride, from, from_stride, whole_rows, whole_columns);
    }
  });
  for (size_t c = whole_rows == rows ? whole_columns : 0; c < columns; ++c) {
    for (size_t r = c < whole_columns ? whole_rows : 0; r < rows; ++r)
      to[c * to_stride + r] = from[r * from_stride + c];
  }
}

void finish_stores() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

void count_by_rank(int *__restrict counts, const int *__restrict to, size_t count) {
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) ++counts[to[i]];
}

void deal_by_rank(Particle **ends, const Particle *particles, const int *to, size_t count) {
  run_natively([=] {
    Particle **const lists = ends;
    const int *rank = to;
    for (const Particle *particle = particles, *end = particles + count; particle != end; ++particle) {
      copy_short_run(lists[*rank++]++->values.data(), particle->values.data(), particle->values.size());
    }
  });
}

void store_again(double *data, size_t count) {
  const double zero = unknown_zero();
#pragma GCC unroll 4
  for (size_t i = 0; i < count; ++i) data[i] += zero;
}

void store_again_at(double *data, const int *indices, size_t count) {
  const double zero = unknown_zero();
  for (size_t i = 0; i < count; ++i) data[indices[i]] += zero;
}

}  // namespace cohort::bench
