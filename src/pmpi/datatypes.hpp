// What an MPI datatype's elements look like in memory, and what kind of number they are.
#pragma once

#include <mpi.h>

#include <array>

#include "cohort.h"
#include "layout/layout.hpp"
#include "pmpi/handles.hpp"

namespace cohort::pmpi {

// The sets of types by which the MPI standard says where an operator applies.
enum Family : unsigned {
  no_number = 0,
  c_integer = 1 << 0,
  other_integer = 1 << 1,
  real = 1 << 2,
  complex = 1 << 3,
  boolean = 1 << 4,
  fortran_logical = 1 << 5,
  byte = 1 << 6,
  pair = 1 << 7,
};

// Converts packed pairs of a value and an index to Cohort's, and back.
struct PairFormat {
  void (*widen)(const std::byte *packed, std::byte *wide, size_t count);
  void (*narrow)(const std::byte *wide, std::byte *packed, size_t count);
};

struct Type {
  MPI_Datatype handle{};
  size_t size = 0;  // of the data in one element
  MPI_Aint extent = 0;
  MPI_Aint start = 0;     // of that data, from the element's address
  bool is_dense = false;  // an array of it holds just what packing would give
  Family family = no_number;
  cohort_dtype_t dtype = 0;  // 0 if Cohort can't reduce it
  const PairFormat *pair_format = nullptr;
};

namespace datatypes {

// The predefined types, in a hash table with open addressing. An entry of size 0 is empty.
constexpr int table_bits = 8;
inline std::array<Type, size_t{1} << table_bits> predefined;

inline Type &entry_for(MPI_Datatype handle) {
  size_t place = hash_of<table_bits>(handle);
  while (predefined[place].handle != handle && predefined[place].size != 0) place = (place + 1) % predefined.size();
  return predefined[place];
}

Type examine(MPI_Datatype handle, MPI_Comm comm);
const Type *kind_of(MPI_Datatype handle);

}  // namespace datatypes

void learn_predefined_types();

// Of any type but MPI_DATATYPE_NULL. Errors go to `comm`.
inline Type type_of(MPI_Datatype handle, MPI_Comm comm) {
  const Type &known = datatypes::entry_for(handle);
  return known.size != 0 ? known : datatypes::examine(handle, comm);
}

// The layout of the bytes in one element, which lasts as long as the type. NULL unless it is a derived type that has
// one.
const layout::Layout *cached_layout_of(const Type &type, MPI_Comm comm);

// The predefined type that a reduction may take this one for, or NULL.
inline const Type *number_type_of(MPI_Datatype handle) {
  const Type &known = datatypes::entry_for(handle);
  return known.size != 0 ? &known : datatypes::kind_of(handle);
}

}  // namespace cohort::pmpi
