// Checks a program's value, and splits it into a schema and the addresses of its arrays.
#pragma once

#include "gpu/copier.hpp"
#include "values/schema.hpp"

namespace cohort::values {

// Where an array's elements are. The strides are borrowed, and NULL for a dense array.
struct Elements {
  gpu::Pointer pointer;
  const ptrdiff_t *strides = nullptr;
};

struct Tree {
  Schema schema;
  pool::Vector<Elements> elements;  // for each node
};

// Returns once the default streams of its arrays' GPUs have caught up. Without `asks_cuda`, an array in
// COHORT_MEMORY_ANY is taken to be on the host.
Tree read(const cohort_value_t *value, bool asks_cuda);

}  // namespace cohort::values
