// The messages of an exchange: one each way for each partner, and where each field lies in them.
#pragma once

#include <span>
#include <vector>

#include "exchange/field.hpp"
#include "exchange/signature.hpp"
#include "layout/cursor.hpp"

namespace cohort::exchange {

// A part begins at a multiple of this, which suits every built-in type. Zeros fill the gap before it.
inline constexpr size_t part_alignment = 16;

// One field's items in one message.
struct Part {
  const Field *field;
  const layout::Layout *layout;
  size_t offset;  // in the message
  size_t bytes;   // may be 0

  // Of a part that is one run.
  std::byte *start_in(const void *array) const {
    return layout::displaced(array, layout->range().begin * static_cast<ptrdiff_t>(field->item_bytes));
  }
};

struct Message {
  std::span<const Part> parts;
  size_t bytes = 0;

  // Whether the array holds it just as it travels.
  bool is_one_run() const { return parts.size() == 1 && parts[0].layout->is_run(); }
};

// Both messages have a part for each field whose graph has this partner.
struct Leg {
  int rank = 0;
  Signature signature;
  Message out, in;
};

// The same on the host and on a GPU. It keeps its memory from one use to the next.
class Itinerary {
 public:
  // The fields must outlive its use. Those of different graphs may come in any order.
  void make(std::span<const Field> fields);

  // They ascend by rank, and may include this rank.
  std::span<const Leg> legs() const { return legs_; }
  // As a field's, of any of them.
  bool may_overwrite() const { return may_overwrite_; }
  bool is_ordered() const { return is_ordered_; }
  bool bypasses_caches() const { return bypasses_caches_; }

 private:
  struct Visit {
    const Field *field;
    const Partner *partner;
  };

  void add(const Field &field, const Partner &partner);

  std::vector<Leg> legs_;
  std::vector<Part> out_parts_, in_parts_;
  std::vector<Visit> visits_;
  bool may_overwrite_ = false;
  bool is_ordered_ = false;
  bool bypasses_caches_ = false;
};

}  // namespace cohort::exchange
