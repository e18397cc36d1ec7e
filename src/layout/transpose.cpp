#include "layout/transpose.hpp"

#include <algorithm>
#include <cstring>

#include "support/cache_line.hpp"
#include "support/copy.hpp"

namespace cohort::layout {
namespace {

constexpr auto side = static_cast<ptrdiff_t>(tile_side);

// The run at (row, column) is read from `from + column * from_pitch + row * size`, and written to
// `to + row * to_pitch + column * size`.
struct Matrix {
  std::byte *to;
  const std::byte *from;
  ptrdiff_t rows, columns;
  ptrdiff_t to_pitch, from_pitch;
};

// Writes one row. Past the caches go only whole lines, since memory would have to read the others first.
template <ptrdiff_t size>
void write_row(std::byte *to, const std::byte *from, ptrdiff_t from_pitch, ptrdiff_t columns, bool bypasses_caches) {
  constexpr ptrdiff_t per_line = line_bytes / size;
  constexpr ptrdiff_t per_word = word_bytes / size;
  ptrdiff_t column = 0;
  const auto copy_up_to = [&](ptrdiff_t end) {
#pragma GCC unroll 4
    for (; column < end; ++column) std::memcpy(to + column * size, from + column * from_pitch, size);
  };
  if (bypasses_caches && reinterpret_cast<uintptr_t>(to) % size == 0) {
    copy_up_to(std::min(columns, static_cast<ptrdiff_t>(-reinterpret_cast<uintptr_t>(to) % line_bytes) / size));
    for (const ptrdiff_t end = column + (columns - column) / per_line * per_line; column < end; column += per_word) {
      std::array<std::byte, word_bytes> word{};
      for (ptrdiff_t i = 0; i < per_word; ++i)
        std::memcpy(word.data() + i * size, from + (column + i) * from_pitch, size);
      store_word(to + column * size, word.data());
    }
  }
  copy_up_to(columns);
}

template <ptrdiff_t size>
void copy_tile(const Matrix &tile, bool bypasses_caches) {
  constexpr ptrdiff_t rows_ahead = 4;
  auto [to, from, rows, columns, to_pitch, from_pitch] = tile;
  // The padding spreads a column over the cache's sets.
  constexpr ptrdiff_t pitch = side * size + line_bytes;
  alignas(line_bytes) std::array<std::byte, side * pitch> staged;
  const auto row_bytes = static_cast<size_t>(rows * size);
  sweep({staged.data(), from, row_bytes, {{{static_cast<size_t>(columns), pitch, from_pitch}}}}, {});
  for (ptrdiff_t row = 0; row < rows; ++row) {
    const std::byte *const later = displaced(to, (row + rows_ahead) * to_pitch);
    // With streaming stores, only the two lines at the ends are fetched.
    const ptrdiff_t step = bypasses_caches ? columns * size : ptrdiff_t{line_bytes};
    if (!bypasses_caches || reinterpret_cast<uintptr_t>(later) % line_bytes != 0) {
      for (ptrdiff_t at = 0; at <= columns * size; at += step) __builtin_prefetch(displaced(later, at), 1);
    }
    write_row<size>(to + row * to_pitch, staged.data() + row * size, pitch, columns, bypasses_caches);
  }
}

template <ptrdiff_t size>
void copy(const Matrix &matrix, bool bypasses_caches) {
  const auto [to, from, rows, columns, to_pitch, from_pitch] = matrix;
  for (ptrdiff_t row = 0; row < rows; row += side) {
    for (ptrdiff_t column = 0; column < columns; column += side) {
      copy_tile<size>({to + row * to_pitch + column * size, from + column * from_pitch + row * size,
                       std::min(side, rows - row), std::min(side, columns - column), to_pitch, from_pitch},
                      bypasses_caches);
    }
  }
}

}  // namespace

void transpose(const Sweep &sweep, bool bypasses_caches) {
  const bool reads_first = crosses(sweep.axes[0], sweep.axes[1], sweep.bytes);
  const Sweep::Axis &read = sweep.axes[reads_first ? 0 : 1];
  const Sweep::Axis &written = sweep.axes[reads_first ? 1 : 0];
  const Sweep::Axis &slow = sweep.axes[2];
  Matrix matrix{sweep.to, sweep.from,  static_cast<ptrdiff_t>(read.extent), static_cast<ptrdiff_t>(written.extent),
                read.to,  written.from};
  for (size_t i = 0; i < slow.extent; ++i, matrix.to += slow.to, matrix.from += slow.from) {
    (sweep.bytes == 16 ? copy<16> : sweep.bytes == 8 ? copy<8> : copy<4>)(matrix, bypasses_caches);
  }
}

}  // namespace cohort::layout
