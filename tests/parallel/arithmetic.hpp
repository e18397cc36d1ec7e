// The type and operator of a call: one rank's handles, every rank's input, and the right results.
#pragma once

#include <array>

#include "tests/parallel/call.hpp"
#include "tests/support/oracle.hpp"

namespace cohort::test {

// NCCL may round a sum of 16-bit floats at each hop. Where it serves, such sums get inputs that need no rounding.
inline bool nccl_serves = false;

// A rank's input is the repetition of a tile, so a reference costs the same at any count. A tile holds a prime number
// of elements, which no pipeline's step is a multiple of.
class Arithmetic {
 public:
  Arithmetic(const Call &call, size_t rank, size_t ranks, size_t longest_buffer);
  Arithmetic(const Arithmetic &) = delete;
  Arithmetic &operator=(const Arithmetic &) = delete;
  ~Arithmetic();

  cohort_dtype_t dtype() const { return dtype_; }
  cohort_op_t op() const { return op_; }
  const Bytes &input(size_t rank) const { return inputs_[rank]; }

  // The tile that the first `ranks` ranks reduce to. For no ranks it is the identity, if there is one.
  std::optional<Bytes> reduced(size_t ranks) const;
  // The first (op) the second, element by element.
  Bytes combined(std::array<Bytes, 2> operands) const;

 private:
  static void combine(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *context);
  void combine_bytes(const std::byte *left, std::byte *right, size_t count) const;

  Operator kind_;
  bool opaque_;
  size_t element_size_;
  cohort_dtype_t dtype_;
  cohort_op_t op_;
  std::vector<double> factors_;
  std::vector<Bytes> inputs_;
};

}  // namespace cohort::test
