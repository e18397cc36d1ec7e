// A value that Cohort hands to the program.
#pragma once

#include <array>
#include <memory>

#include "support/pool.hpp"
#include "values/pack_cursor.hpp"

namespace cohort::values {

// The program sees only the base class, which is the root node of the value.
class Result : public cohort_value_t {
 public:
  // Allocates the arrays on `device`, packed in the schema's order. The caller fills payload().
  Result(Schema schema, int device);
  // Points to the arrays of one of the program's values, without copying them.
  explicit Result(const Tree &original);
  ~Result();
  Result(const Result &) = delete;

  // NULL unless the pointer is that of a live result.
  static Result *behind(cohort_value_t *value);

  gpu::Pointer payload() const { return payload_; }
  // For a payload on the host that an abandoned transfer may still write.
  void quarantine_payload() noexcept;
  Part part(Index array, Slice slice) const;

 private:
  template <class Locate>
  void build(Locate locate);

  Schema schema_;
  gpu::Pointer payload_;  // in one of the next two
  pool::Array<std::array<std::byte, pack_alignment>> on_host_;
  gpu::Memory on_device_;
  pool::Vector<cohort_value_t> nodes_;
  pool::Vector<cohort_value_t *> items_;
  std::vector<const char *> names_;
  std::vector<ptrdiff_t> strides_;
};

// The bytes of all the schema's arrays when packed.
size_t packed_length(const Schema &schema);

}  // namespace cohort::values
