#include "fortran/boxes.hpp"

#include <algorithm>
#include <numeric>

namespace cohort::fortran {

Shape::Shape(const CFI_cdesc_t &array) : rank(array.rank) {
  for (int dimension = 0; dimension < rank; ++dimension) extents[dimension] = extent_of(array, dimension);
}

Shape Shape::list_of(size_t items) {
  Shape shape;
  shape.rank = 1;
  shape.may_be_longer = true;
  shape.extents[0] = items;
  return shape;
}

bool Shape::fits(const CFI_cdesc_t &array) const {
  if (array.rank < rank) return false;
  for (int dimension = 0; dimension < rank; ++dimension) {
    const size_t extent = extent_of(array, array.rank - rank + dimension);
    if (may_be_longer ? extent < extents[dimension] : extent != extents[dimension]) return false;
  }
  return true;
}

std::string Shape::text() const {
  std::string text = "(";
  for (int dimension = 0; dimension < rank; ++dimension)
    text.append(dimension == 0 ? "" : ", ").append(std::to_string(extents[dimension]));
  return text + (may_be_longer ? " or more)" : ")");
}

const char *Box::flaw() const {
  if (given_flaw != nullptr) return given_flaw;
  return axes == 0 ? "an array is not allocated, or a box was never set" : nullptr;
}

const char *flaw_of_axis_list(const CFI_cdesc_t &list, size_t axes) {
  if (!holds_integers(list)) return "bounds, widths, periods and the like must be 32-bit or 64-bit integers";
  if (list.rank > 1 || size_of(list) != axes) return "a list must have one integer for each axis";
  return nullptr;
}

namespace {

// Counts in elements of `whole`, which is contiguous.
const char *locate(const CFI_cdesc_t &section, const CFI_cdesc_t &whole,
                   const std::array<int, COHORT_BOX_AXES> &axis_of, cohort_box_t &place) {
  constexpr const char *outside = "a box's array is no section of `within`";
  const auto element = static_cast<ptrdiff_t>(whole.elem_len);
  const auto distance = static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(section.base_addr) -
                                               reinterpret_cast<uintptr_t>(whole.base_addr));
  if (section.elem_len != whole.elem_len || element == 0 || distance % element != 0) return outside;
  ptrdiff_t lowest = distance / element;
  ptrdiff_t highest = lowest;
  place.offset = static_cast<size_t>(lowest);
  for (int dimension = 0; dimension < section.rank; ++dimension) {
    const CFI_dim_t &dim = section.dim[dimension];
    if (dim.sm % element != 0) return outside;
    place.strides[axis_of[dimension]] = dim.sm / element;
    (dim.sm < 0 ? lowest : highest) += (dim.extent - 1) * (dim.sm / element);
  }
  return lowest >= 0 && static_cast<size_t>(highest) < size_of(whole) ? nullptr : outside;
}

// The axes keep Fortran's order, so that the library's messages give coordinates as the program wrote them.
const char *describe(const CFI_cdesc_t &array, const CFI_cdesc_t &lower, const CFI_cdesc_t &whole, Array order,
                     Box &box) {
  if (array.rank < 1 || array.rank > COHORT_BOX_AXES) return "a box's array must have 1 to 8 dimensions";
  if (has_assumed_size(array) || has_assumed_size(whole)) return assumed_size_flaw;
  if (whole.rank == 0 || !is_contiguous(whole))
    return "a box's array is not contiguous; give the whole array as `within`";
  const size_t axes = static_cast<unsigned char>(array.rank);
  if (const char *flaw = flaw_of_axis_list(lower, axes)) return flaw;

  std::array<int, COHORT_BOX_AXES> axis_of{};
  std::iota(axis_of.begin(), axis_of.end(), 0);
  if (order != nullptr) {
    if (const char *flaw = flaw_of_axis_list(*order, axes)) return flaw;
    const auto in_order = axis_of;
    for (size_t i = 0; i < axes; ++i)
      axis_of[i] = static_cast<int>(std::clamp<int64_t>(integer_at(*order, i), 0, COHORT_BOX_AXES + 1)) - 1;
    if (!std::ranges::is_permutation(axis_of, in_order)) return "`order` must name each axis once, counting from 1";
  }

  box.axes = static_cast<unsigned char>(array.rank);
  box.whole = Shape(whole);
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    box.place.start[axis_of[dimension]] = integer_at(lower, static_cast<size_t>(dimension));
    box.place.shape[axis_of[dimension]] = extent_of(array, dimension);
  }
  return size_of(array) == 0 ? nullptr : locate(array, whole, axis_of, box.place);
}

}  // namespace

// The type's members are initialised as C can't do it, but it is laid out and returned as a C struct is.
#ifdef __clang__
#pragma clang diagnostic ignored "-Wreturn-type-c-linkage"
#endif
extern "C" COHORT_API Box cohort_fortran_box(Array array, Array lower, Array within, Array order) {
  Box box;
  box.given_flaw = describe(*array, *lower, within != nullptr ? *within : *array, order, box);
  return box;
}

}  // namespace cohort::fortran
