// A value that Cohort hands to the program.
#pragma once

#include <memory>

#include "values/pack_cursor.hpp"

namespace cohort::values {

// The program sees its base, which is the top of the value.
class Result : public cohort_value_t {
 public:
  // With new arrays on `device`: a tape of them in the outline's order, which has yet to be filled.
  Result(Schema schema, int device);
  // With the arrays of a value of the program's.
  explicit Result(const Tree &original);
  ~Result();
  Result(const Result &) = delete;

  // NULL unless the pointer is that of a live result.
  static Result *behind(cohort_value_t *value);

  gpu::Pointer payload() const { return payload_.pointer(); }
  Part part(Index array, Slice slice) const;

 private:
  template <class Locate>
  void build(Locate locate);

  Schema schema_;
  gpu::Memory payload_;
  std::vector<cohort_value_t> nodes_;
  std::vector<cohort_value_t *> items_;
  std::vector<const char *> names_;
  std::vector<ptrdiff_t> strides_;
};

// That of a tape of all the outline's arrays.
size_t packed_length(const Schema &schema);

}  // namespace cohort::values
