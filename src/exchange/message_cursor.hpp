// A position in one of an exchange's messages, whose fields lie in host memory.
#pragma once

#include "exchange/itinerary.hpp"
#include "layout/cursor.hpp"

namespace cohort::exchange {

class MessageCursor {
 public:
  MessageCursor() = default;
  explicit MessageCursor(const Message &message) : next_(message.parts.data()), bytes_(message.bytes) {}

  size_t position() const { return position_; }
  size_t bytes_left() const { return bytes_ - position_; }
  // How many of the next bytes make a chunk of at most this size, which splits no element that is to be folded. That is
  // 0 if one is larger.
  size_t chunk_of(size_t most_bytes) const { return bytes_left() <= most_bytes ? bytes_left() : cut(most_bytes); }

  void pack(std::byte *packed, size_t bytes);
  void unpack(const std::byte *packed, size_t bytes);
  // For a rank's message to itself: moves about so many bytes, and at least one element.
  void copy(MessageCursor &from, size_t bytes);

 private:
  size_t cut(size_t most_bytes) const;
  void enter_next_part();
  layout::Store store() const;

  const Part *part_ = nullptr;
  const Part *next_ = nullptr;
  size_t bytes_ = 0;
  size_t position_ = 0;
  size_t part_end_ = 0;
  layout::Cursor cursor_;
};

}  // namespace cohort::exchange
