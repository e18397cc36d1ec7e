// The simulators' data: an arithmetic that shows the order and association of its operands, and the expected results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "simulated_call.hpp"

namespace cohort::simulation {

struct Value {
  uint64_t sum;           // shows that each operand went in once
  uint64_t scale, shift;  // a map x -> scale * x + shift; composing these shows their order
  uint64_t tree;          // neither commutes nor associates
};
static_assert(sizeof(Value) == value_bytes);

inline constexpr Value identity{0, 1, 0, 0};

Value combined(const Value &a, const Value &b);
Value widened(Value value, int rank);
Value narrowed(Value value, int ranks);

// All of a rank's memory before the call.
std::vector<std::byte> initial_memory(const Layout &layout, size_t scratch_bytes = 0);

// And after it.
struct Outcome {
  const Layout *layout;
  const std::byte *memory;
};

// These throw std::runtime_error. `first` is rank 0's, whose bits all ranks of an allreduce must have.
void require_right(Outcome outcome, Outcome first);
void require_only_results_written(Outcome outcome);

}  // namespace cohort::simulation
