// Turns Fortran's array descriptors into buffers, which the C++ interface then checks.
#pragma once

#ifndef _Bool
#define _Bool bool  // NOLINT: gfortran's header uses the C name
#endif
#include <ISO_Fortran_binding.h>

#include <array>
#include <vector>

#include "cohort_buffers.hpp"

namespace cohort::fortran {

using Array = const CFI_cdesc_t *;  // NULL if the argument is absent

// A refusal made here, and what the library said at that time, by which a later failure is told from it.
inline thread_local std::string refusal, library_message;

inline bool is_logical(CFI_type_t type) {
#ifdef CFI_type_Logical
  return (type & CFI_type_mask) == CFI_type_Logical;
#else
  return type == CFI_type_Bool;
#endif
}

// Logicals travel as integers of their size, and texts and derived types as bytes.
inline cohort_dtype_t dtype_of(const CFI_cdesc_t &array) {
  static constexpr std::array<std::pair<int, cohort_dtype_t>, 11> types{
      {{CFI_type_double, COHORT_FLOAT64},
       {CFI_type_float, COHORT_FLOAT32},
       {CFI_type_int32_t, COHORT_INT32},
       {CFI_type_int64_t, COHORT_INT64},
       {CFI_type_int16_t, COHORT_INT16},
       {CFI_type_int8_t, COHORT_INT8},
       {CFI_type_double_Complex, COHORT_COMPLEX_FLOAT64},
       {CFI_type_float_Complex, COHORT_COMPLEX_FLOAT32},
       {CFI_type_Bool, COHORT_BOOL},
       {CFI_type_char, COHORT_BYTE},
       {CFI_type_struct, COHORT_BYTE}}};
  for (const auto &[type, dtype] : types) {
    if (type == array.type) return dtype;
  }
  for (const cohort_dtype_t dtype : {COHORT_UINT16, COHORT_UINT32, COHORT_UINT64}) {
    if (is_logical(array.type) && cohort_dtype_size(dtype) == array.elem_len) return dtype;
  }
  return 0;
}

// gfortran gives some empty sections a negative extent.
inline size_t extent_of(const CFI_cdesc_t &array, int dimension) {
  return array.dim[dimension].extent < 0 ? 0 : static_cast<size_t>(array.dim[dimension].extent);
}

inline size_t size_of(const CFI_cdesc_t &array) {
  size_t size = 1;
  for (int dimension = 0; dimension < array.rank; ++dimension) size *= extent_of(array, dimension);
  return size;
}

inline bool is_contiguous(const CFI_cdesc_t &array) {
  size_t bytes = array.elem_len;
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    const CFI_dim_t &dim = array.dim[dimension];
    if (dim.extent != 1 && dim.sm != static_cast<CFI_index_t>(bytes)) return size_of(array) == 0;
    bytes *= extent_of(array, dimension);
  }
  return true;
}

inline bool has_assumed_size(const CFI_cdesc_t &array) {
  return array.rank > 0 && array.dim[array.rank - 1].extent == -1;
}
inline constexpr const char *assumed_size_flaw =
    "an array has assumed size, or is an empty section that gfortran describes alike; pass x(1:n), or "
    "x(lo:max(hi, lo - 1))";

inline bool holds_integers(const CFI_cdesc_t &array) {
  return array.type == CFI_type_int32_t || array.type == CFI_type_int64_t;
}

// Of a rank-1 array. A scalar is its own entry at every index.
inline void *entry_at(const CFI_cdesc_t &list, size_t index) {
  return static_cast<char *>(list.base_addr) + (list.rank == 0 ? 0 : static_cast<CFI_index_t>(index) * list.dim[0].sm);
}

inline int64_t integer_at(const CFI_cdesc_t &list, size_t index) {
  const void *entry = entry_at(list, index);
  return list.type == CFI_type_int64_t ? *static_cast<const int64_t *>(entry) : *static_cast<const int32_t *>(entry);
}

class ArrayCall : public cohort::detail::Call {
 public:
  using Call::Call;

  cohort_dtype_t type_of(const CFI_cdesc_t &array) {
    const cohort_dtype_t dtype = dtype_of(array);
    require(dtype != 0, "Cohort has no type for an array's kind");
    return dtype;
  }

  cohort::Output output(Array array, cohort_op_t op = 0) {
    if (array == nullptr) return {};
    require(!has_assumed_size(*array), assumed_size_flaw);
    require(is_contiguous(*array), "an array is not contiguous; copy the section to one that is");
    size_t count = size_of(*array);
    const cohort_dtype_t dtype = type_of(*array);
    require(op == 0 || !is_logical(array->type) || op == COHORT_LAND || op == COHORT_LOR || op == COHORT_LXOR ||
                op == COHORT_REPLACE,
            "logicals are reduced only with COHORT_LAND, COHORT_LOR or COHORT_LXOR");
    if (dtype == COHORT_BYTE) {
      count *= array->elem_len;
      has_records_ = has_records_ || array->elem_len != 1;
      require_no_records_in_blocks();
    }
    return {array->base_addr, count, dtype};
  }

  cohort::Input input(Array array, cohort_op_t op = 0) {
    const cohort::Output buffer = output(array, op);
    return {buffer.data, buffer.count, buffer.dtype};
  }

  cohort::Sizes sizes(Array array) {
    if (array == nullptr) return {};
    const bool is_list = array->rank == 1 && holds_integers(*array);
    require(is_list, "counts and offsets must be rank-1 arrays of 32-bit or 64-bit integers");
    std::vector<size_t> &list = lists_.at(used_++);
    require_no_records_in_blocks();
    for (size_t i = 0; is_list && i < extent_of(*array, 0); ++i) {
      const int64_t value = integer_at(*array, i);
      require(value >= 0, "a count or an offset is negative");
      list.push_back(static_cast<size_t>(value));
    }
    return list;
  }

 private:
  // Their counts would be elements to the caller, and bytes to the library.
  void require_no_records_in_blocks() {
    require(!has_records_ || used_ == 0, "a v form takes no derived types or strings");
  }

  std::array<std::vector<size_t>, 4> lists_;
  size_t used_ = 0;
  bool has_records_ = false;
};

template <class Call = ArrayCall, class Body>
int enter(const char *name, cohort_group_t group, cohort_request_t *request, Body body) noexcept {
  try {
    Call call(name, group, request);
    body(call);
    return COHORT_SUCCESS;
  } catch (const cohort::Error &error) {
    refusal = error.what();
    library_message = cohort_last_error();
    return error.result();
  } catch (const std::bad_alloc &) {
    return COHORT_ERR_MEMORY;
  }
}

}  // namespace cohort::fortran
