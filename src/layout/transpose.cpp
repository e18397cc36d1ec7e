#include "layout/transpose.hpp"

#include <cstring>

#include "support/cache_line.hpp"
#include "support/copy.hpp"

namespace cohort::layout {
namespace {

// The run at (row, column) is read from `from + column * from_pitch + row * size`, and written to
// `to + row * to_pitch + column * size`.
struct Matrix {
  std::byte *to;
  const std::byte *from;
  ptrdiff_t rows, columns;
  ptrdiff_t to_pitch, from_pitch;
};

template <ptrdiff_t size>
void copy_singly(const Matrix &matrix, ptrdiff_t first_row, ptrdiff_t end_row, ptrdiff_t first_column) {
  const auto [to, from, rows, columns, to_pitch, from_pitch] = matrix;
  for (ptrdiff_t row = first_row; row < end_row; ++row) {
    for (ptrdiff_t column = first_column; column < columns; ++column)
      std::memcpy(to + row * to_pitch + column * size, from + column * from_pitch + row * size, size);
  }
}

template <ptrdiff_t size, bool bypasses_caches>
void copy_by_squares(const Matrix &matrix) {
  constexpr ptrdiff_t side = line_bytes / size;
  constexpr ptrdiff_t per_word = word_bytes / size;
  const auto [to, from, rows, columns, to_pitch, from_pitch] = matrix;
  const ptrdiff_t square_rows = rows / side * side;
  const ptrdiff_t square_columns = columns / side * side;
  for (ptrdiff_t top = 0; top < square_rows; top += side) {
    for (ptrdiff_t left = 0; left < square_columns; left += side) {
      for (ptrdiff_t row = top; row < top + side; ++row) {
        std::byte *const line = to + row * to_pitch + left * size;
        const std::byte *const source = from + left * from_pitch + row * size;
#pragma GCC unroll 4
        for (ptrdiff_t column = 0; column < side; column += per_word) {
          std::array<std::byte, word_bytes> word{};
#pragma GCC unroll 4
          for (ptrdiff_t i = 0; i < per_word; ++i)
            std::memcpy(word.data() + i * size, source + (column + i) * from_pitch, size);
          store_word<bypasses_caches>(line + column * size, word.data());
        }
      }
    }
    copy_singly<size>(matrix, top, top + side, square_columns);
  }
  copy_singly<size>(matrix, square_rows, rows, 0);
}

template <ptrdiff_t size>
void copy(const Matrix &matrix, bool bypasses_caches) {
  const bool is_aligned =
      (reinterpret_cast<uintptr_t>(matrix.to) | static_cast<size_t>(matrix.to_pitch)) % word_bytes == 0;
  bypasses_caches &&is_aligned ? copy_by_squares<size, true>(matrix) : copy_by_squares<size, false>(matrix);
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
