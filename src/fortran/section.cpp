#include "fortran/section.hpp"

#include <array>
#include <utility>

#include "layout/cursor.hpp"

namespace cohort::fortran {

Section::Section(const CFI_cdesc_t &array, std::vector<Bytes> written)
    : first_(array.base_addr), written_(std::move(written)), packed_(new std::byte[size_of(array) * array.elem_len]) {
  static_assert(CFI_MAX_RANK < layout::most_axes);
  std::array<layout::Axis, layout::most_axes> axes{{{array.elem_len, 1}}};
  for (int dimension = 0; dimension < array.rank; ++dimension)
    axes[dimension + 1] = {extent_of(array, dimension), array.dim[dimension].sm};
  layout_.add_box(0, {axes.data(), static_cast<size_t>(array.rank) + 1});
}

void Section::pack() { layout::Cursor(layout_, 1).pack(first_, packed_.get(), layout_.items()); }

void Section::unpack() const {
  for (const Bytes part : written_) {
    layout::Cursor cursor(layout_, 1);
    for (size_t before = part.offset; before != 0;) before -= cursor.next(before).bytes;
    cursor.unpack(first_, packed_.get() + part.offset, part.count);
  }
}

}  // namespace cohort::fortran
