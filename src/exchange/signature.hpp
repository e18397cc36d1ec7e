// What two partners must agree on in an exchange, in the 64 bits that travel with its messages.
#pragma once

#include <string>

#include "exchange/field.hpp"
#include "messages/matching/transfer.hpp"

namespace cohort::exchange {

class Signature {
 public:
  // The signature of one field can be put into words again. That of several, or of a plan, is a digest.
  void add(const Field &field) {
    if (shape_ == 0) [[likely]] {
      sequence_ = field.sequence;
      shape_ = shape_of(field);
      number_ = field.graph->number();
      if (field.plan != 0) name_plan(field.plan);
    } else {
      fuse(field);
    }
  }

  // The lowest bit is left to messages::sender_is_unattended.
  uint64_t bits() const { return (shape_ ^ fused_sequences_) | (sequence_ & sequence_mask) << 1; }
  // Of the first field's graph.
  uint64_t number() const { return number_; }
  // The same without the sequence.
  uint64_t shape() const { return shape_; }

  // Throws COHORT_ERR_MISMATCH.
  [[noreturn]] static void raise_mismatch(const std::string &group_label, int rank, uint64_t bits, int partner,
                                          uint64_t partner_bits);

 private:
  static constexpr uint64_t sequence_mask = 0x3fff;
  enum Shift : int { size_shift = 15, operator_shift = 47, type_shift = 55, back_shift = 62, fused_shift = 63 };

  // Opaque types of two sizes may have items of one size, so their elements' size counts too.
  static uint64_t shape_of(const Field &field) {
    const size_t size = field.item_bytes + (field.item_bytes >> 32) +
                        (field.type_kind == reduce::opaque_kind ? field.element_size * opaque_multiplier : 0);
    return uint64_t{static_cast<uint32_t>(size)} << size_shift |
           static_cast<uint64_t>(field.operator_kind) << operator_shift |
           static_cast<uint64_t>(field.type_kind) << type_shift |
           uint64_t{field.direction == Direction::back} << back_shift;
  }
  static constexpr size_t opaque_multiplier = 0x9e3779b1;
  static std::string describe(uint64_t bits);
  void fuse(const Field &field);
  void name_plan(uint64_t plan);

  uint64_t shape_ = 0;
  uint64_t sequence_ = 0;  // of the first field
  // A digest of the others', in the shape's bits. A batch of 128 exchanges comes back to the first field's after 128
  // starts.
  uint64_t fused_sequences_ = 0;
  uint64_t number_ = 0;
};

}  // namespace cohort::exchange
