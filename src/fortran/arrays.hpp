// Reads Fortran's array descriptors.
#pragma once

#ifndef _Bool
#define _Bool bool  // NOLINT: gfortran's header uses the C name
#endif
#include <ISO_Fortran_binding.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "cohort.h"

namespace cohort::fortran {

using Array = const CFI_cdesc_t *;  // NULL if the argument is absent

inline bool is_logical(CFI_type_t type) {
#ifdef CFI_type_Logical
  return (type & CFI_type_mask) == CFI_type_Logical;
#else
  // flang has no codes for the wider logicals, and lends them these.
  return type == CFI_type_Bool || type == CFI_type_int_least16_t || type == CFI_type_int_least32_t ||
         type == CFI_type_int_least64_t;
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

// As x(1, :n) begins x(1, :). Every array that is not empty begins itself.
inline bool begins(const CFI_cdesc_t &part, const CFI_cdesc_t &whole) {
  if (part.base_addr != whole.base_addr || part.rank != whole.rank || size_of(part) == 0) return false;
  for (int dimension = 0; dimension < part.rank; ++dimension) {
    const CFI_dim_t &own = part.dim[dimension];
    const CFI_dim_t &other = whole.dim[dimension];
    const bool fits = dimension + 1 == part.rank ? own.extent <= other.extent : own.extent == other.extent;
    if (!fits || (own.extent != 1 && own.sm != other.sm)) return false;
  }
  return true;
}

// gfortran describes x(i:i-2) with the same bytes. But an array of assumed size has no gaps, and no other extent of 0.
inline bool has_assumed_size(const CFI_cdesc_t &array) {
  if (array.rank == 0 || array.dim[array.rank - 1].extent != -1) return false;
  size_t bytes = array.elem_len;
  for (int dimension = 0; dimension < array.rank; ++dimension) {
    if (bytes == 0 || array.dim[dimension].sm != static_cast<CFI_index_t>(bytes)) return false;
    bytes *= extent_of(array, dimension);
  }
  return true;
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

}  // namespace cohort::fortran
