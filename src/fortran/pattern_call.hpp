// Reads and checks the arguments of the Fortran module's calls for patterns.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "fortran/array_call.hpp"
#include "fortran/boxes.hpp"

namespace cohort::fortran {

// The module's cohort_pattern. It keeps its arrays' shapes, to refuse any others.
struct Pattern {
  cohort_pattern_t handle;
  Shape has, wants;
  cohort_group_t group;  // NULL if the program has filled in a handle from C
  std::array<int64_t, 14> reserved;
};
static_assert(sizeof(Pattern) == 48 * sizeof(int64_t));

using AxisSizes = std::array<size_t, COHORT_BOX_AXES>;

class PatternCall : public ArrayCall {
 public:
  using ArrayCall::ArrayCall;

  // Returns whether there is no flaw.
  bool accept(const char *flaw) {
    require(flaw == nullptr, flaw);
    return flaw == nullptr;
  }

  // Zeros if the list is absent.
  AxisSizes axis_sizes(Array list, size_t axes) {
    AxisSizes sizes{};
    if (list == nullptr || !accept(flaw_of_axis_list(*list, axes))) return sizes;
    for (size_t axis = 0; axis < axes; ++axis) {
      require(integer_at(*list, axis) >= 0, "a shape, width, period or number of parts is negative");
      sizes[axis] = static_cast<size_t>(integer_at(*list, axis));
    }
    return sizes;
  }

  AxisSizes widths(Array list, size_t axes) {
    if (list->rank != 0) return axis_sizes(list, axes);
    AxisSizes sizes{};
    sizes.fill(axis_sizes(list, 1)[0]);
    return sizes;
  }

  // The program's own array if that is a contiguous one of Ts, and otherwise a copy in `room`.
  template <class T>
  std::span<const T> integers(Array list, std::vector<T> &room) {
    const bool is_list = list->rank == 1 && holds_integers(*list);
    if (!accept(is_list ? nullptr : "ids, ranks and lengths must be rank-1 arrays of 32-bit or 64-bit integers"))
      return {};
    require(!has_assumed_size(*list), assumed_size_flaw);
    const size_t size = size_of(*list);
    if (std::is_signed_v<T> && list->elem_len == sizeof(T) && is_contiguous(*list))
      return {static_cast<const T *>(list->base_addr), size};
    room.resize(size);
    for (size_t i = 0; i < size; ++i) {
      require(std::in_range<T>(integer_at(*list, i)), "a rank or a length is out of range");
      room[i] = static_cast<T>(integer_at(*list, i));
    }
    return room;
  }

  // Sets `axes` if that is still 0.
  std::vector<cohort_box_t> boxes(Array list, size_t &axes, Shape &shape) {
    std::vector<cohort_box_t> places;
    if (!accept(list->rank <= 1 ? nullptr : "boxes must be a scalar or a rank-1 array")) return places;
    require(!has_assumed_size(*list), assumed_size_flaw);
    for (size_t i = 0; i < size_of(*list); ++i) {
      const Box &box = *static_cast<const Box *>(entry_at(*list, i));
      accept(box.flaw());
      if (axes == 0) axes = static_cast<size_t>(box.axes);
      if (i == 0) shape = box.whole;
      require(std::cmp_equal(box.axes, axes), "the boxes differ in their number of dimensions");
      require(box.whole == shape, "the boxes of one side must lie in one array; give that as `within`");
      places.push_back(box.place);
    }
    return places;
  }

  void store(Array list, size_t index, int64_t value) {
    void *entry = entry_at(*list, index);
    if (list->type == CFI_type_int64_t) {
      *static_cast<int64_t *>(entry) = value;
    } else if (std::in_range<int32_t>(value)) {
      *static_cast<int32_t *>(entry) = static_cast<int32_t>(value);
    } else {
      fail("a result is too large for a 32-bit integer; pass a 64-bit one");
    }
  }

  // Calls function(from, to, elements in an item, type). `written` is one of the two arrays.
  template <class Function>
  void exchange(Array has, Array wants, Array written, const Pattern &pattern, Function function) {
    // The library leaves an item alone that is wanted in its own place, but only if both arrays have one address. So
    // two sections that begin alike share the packed copy of the longer one.
    const Array read = written == wants ? has : wants;
    const Array longer = begins(*read, *written) ? written : begins(*written, *read) ? read : nullptr;
    const Array changed = longer != nullptr ? longer : written;
    // The program may work on the items that the exchange leaves alone, and unpacking would undo that.
    require(is_contiguous(*changed) || !is_deferred(),
            "an exchange in a batch or with a request can't write a section with strides; pass the whole array, and "
            "make the pattern from boxes that lie `within` it");
    // An array of assumed size passes for an empty one, and then doesn't fit.
    const Output to = output(changed, true);
    const void *const from = longer != nullptr ? to.data : input(read, true).data;
    require(type_of(*has) == type_of(*wants) && has->elem_len == wants->elem_len, "has and wants differ in type");
    require(pattern.handle == nullptr || pattern.group != nullptr, "the pattern was not made in Fortran");
    const size_t has_item = item_of("has", *has, pattern.has);
    const size_t wants_item = item_of("wants", *wants, pattern.wants);
    require(pattern.has.rank == 0 || pattern.wants.rank == 0 || has_item == wants_item,
            "has and wants differ in the leading dimensions, which make up an item");
    const size_t bytes = (pattern.has.rank != 0 ? has_item : wants_item) * has->elem_len;
    const size_t element = std::max<size_t>(cohort_dtype_size(to.dtype), 1);
    require(bytes % element == 0, "an item must hold whole pairs of a value and its index");
    run(to.dtype, [&](int type) { return function(from, to.data, bytes / element, type); });
  }

 private:
  size_t item_of(const char *name, const CFI_cdesc_t &array, const Shape &shape) {
    require(shape.fits(array) || !has_assumed_size(array), assumed_size_flaw);
    if (!shape.fits(array) && misfit_.empty()) {
      misfit_ = std::string("the shape of ") + name + " is " + Shape(array).text() +
                ", but the pattern is for arrays that end in " + shape.text();
      accept(misfit_.c_str());
    }
    size_t elements = 1;
    for (int dimension = 0; shape.rank != 0 && dimension < array.rank - shape.rank; ++dimension)
      elements *= extent_of(array, dimension);
    return elements;
  }

  std::string misfit_;
};

}  // namespace cohort::fortran
