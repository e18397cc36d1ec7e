// Lays several members' values side by side, and refuses them if they differ.
#pragma once

#include <optional>

#include "values/schema.hpp"

namespace cohort::values {

struct Match {
  Schema whole;                 // in the first member's order, with the arrays joined if there is an axis
  std::vector<Index> arrays;    // those of the whole
  std::vector<Index> partners;  // for each of these, each member's node
  size_t members = 0;

  Index partner(size_t array, size_t member) const { return partners[array * members + member]; }
};

struct Candidate {
  const Schema *schema;
  int member;
};

// Arrays may differ along `axis`. Without one, their shapes must be equal.
Match match(std::span<const Candidate> candidates, std::optional<int> axis);

// The axis that a number from the program means in an array with axes. Refuses one that it lacks.
size_t resolve(int axis, const Schema &schema, Index array);

}  // namespace cohort::values
