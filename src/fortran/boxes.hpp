// Where a Fortran array, or a section of one, lies in a global grid.
#pragma once

#include <array>
#include <string>

#include "fortran/arrays.hpp"

namespace cohort::fortran {

// The dimensions in which an array's items lie, the fastest first. Any before them are within an item.
struct Shape {
  Shape() = default;
  explicit Shape(const CFI_cdesc_t &array);
  static Shape list_of(size_t items);

  bool operator==(const Shape &) const = default;
  bool fits(const CFI_cdesc_t &array) const;
  std::string text() const;

  int rank = 0;  // 0 on a side of a pattern that has no boxes, which any array fits
  bool may_be_longer = false;
  std::array<size_t, CFI_MAX_RANK> extents{};
};

// The module's cohort_box. A constructor has no result to fail with, so the call that takes the box reports its flaw.
struct Box {
  const char *flaw() const;

  cohort_box_t place{};
  Shape whole;
  int64_t axes = 0;
  const char *given_flaw = nullptr;
  std::array<int64_t, 21> reserved{};
};
static_assert(sizeof(Box) == 64 * sizeof(int64_t));

// Returns the flaw of a list that must have an integer for each axis, or NULL.
const char *flaw_of_axis_list(const CFI_cdesc_t &list, size_t axes);

}  // namespace cohort::fortran
