// Pairs up the nodes of several members' values, and throws if their structures differ.
#pragma once

#include <optional>

#include "values/schema.hpp"

namespace cohort::values {

struct Match {
  Schema whole;                 // in the first member's order, with the arrays joined if there is an axis
  std::vector<Index> arrays;    // the array nodes of `whole`
  std::vector<Index> partners;  // for each of those arrays, the matching node of each member
  size_t members = 0;

  Index partner(size_t array, size_t member) const { return partners[array * members + member]; }
};

struct Candidate {
  const Schema *schema;
  int member;
};

// Arrays may differ along `axis`. Without one, their shapes must be equal.
Match match(std::span<const Candidate> candidates, std::optional<int> axis);

// Turns the program's axis, which may count from the end, into an index. Throws if the array has no such axis.
size_t resolve(int axis, const Schema &schema, Index array);

}  // namespace cohort::values
