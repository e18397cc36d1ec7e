#include "exchange/message_cursor.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "support/timing.hpp"

namespace cohort::exchange {

size_t MessageCursor::cut(size_t most_bytes) const {
  // Rounded, so that it doesn't lie in the gap before a part.
  const size_t limit = (position_ + most_bytes) / part_alignment * part_alignment;
  const Part *part = position_ < part_end_ ? part_ : next_;
  while (part->offset + part->bytes <= limit) ++part;
  // Whole items are faster to move.
  const Field &field = *part->field;
  const size_t unit = field.item_bytes <= most_bytes / part_alignment / 2 ? field.item_bytes
                      : field.folds()                                     ? field.element_size
                                                                          : 1;
  const size_t end = limit - (limit - part->offset) % std::lcm(unit, part_alignment);
  return std::max(end, position_) - position_;
}

inline void MessageCursor::enter_next_part() {
  while (next_->bytes == 0) ++next_;
  part_ = next_++;
  part_end_ = part_->offset + part_->bytes;
  cursor_ = {*part_->layout, part_->field->item_bytes};
}

inline layout::Store MessageCursor::store() const {
  const Field &field = *part_->field;
  return {field.folds() ? &field.reduction : nullptr, field.bypasses_caches()};
}

void MessageCursor::pack(std::byte *packed, size_t bytes) {
  const timing::Packing timed;
  for (const size_t end = position_ + bytes; position_ < end;) {
    if (position_ == part_end_) enter_next_part();
    const bool is_gap = position_ < part_->offset;
    const size_t length = std::min(is_gap ? part_->offset : part_end_, end) - position_;
    is_gap ? static_cast<void>(std::memset(packed, 0, length)) : cursor_.pack(part_->field->from, packed, length);
    packed += length;
    position_ += length;
  }
}

void MessageCursor::unpack(const std::byte *packed, size_t bytes) {
  const timing::Packing timed;
  for (const size_t end = position_ + bytes; position_ < end;) {
    if (position_ == part_end_) enter_next_part();
    const bool is_gap = position_ < part_->offset;
    const size_t length = std::min(is_gap ? part_->offset : part_end_, end) - position_;
    if (!is_gap) cursor_.unpack(part_->field->to, packed, length, store());
    packed += length;
    position_ += length;
  }
}

void MessageCursor::copy(MessageCursor &from, size_t bytes) {
  const timing::Packing timed;
  if (position_ == part_end_) {
    enter_next_part();
    from.enter_next_part();
    position_ = part_->offset;
  }
  const Field &field = *part_->field;
  size_t length = part_end_ - position_;
  if (length > bytes) length = std::max(bytes / field.item_bytes, size_t{1}) * field.item_bytes;
  cursor_.copy(field.to, from.cursor_, field.from, length, store());
  from.position_ = position_ += length;
}

}  // namespace cohort::exchange
