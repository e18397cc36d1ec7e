// Receives one of an exchange's messages, and unpacks it into host memory.
#pragma once

#include "exchange/addressing.hpp"
#include "exchange/message_cursor.hpp"
#include "support/scratch.hpp"

namespace cohort::exchange {

// It takes whatever comes at once, so a sender never waits for a third rank. Chunks are unpacked where they lie. Only
// what comes before it may be stored, and what doesn't come in chunks, passes through a buffer.
class Incoming final : public messages::Sink {
 public:
  enum class Sender : uint8_t { unheard, attends, is_unattended };

  explicit Incoming(const Addressing &addressing) : addressing_(addressing) {}

  // Unless `may_store`, it waits for allow().
  void prepare(const Leg &leg, bool may_store);
  // For a message that others unpack: it stays as it is, at `packed`. If that lies on a device, chunks gather on the
  // host, and must be uploaded to its start before conclude().
  void prepare_packed(const Leg &leg, std::byte *packed, int device);
  std::span<const std::byte> chunks_for_device();
  // The transfer joins `completions` when all has come. conclude() must follow.
  void post(messages::Router &router, bool is_unattended, IntrusiveList<messages::Transfer> &completions);
  // In place of post(), for a rank's message to itself: packs it now, and stores it when that is allowed.
  void take_snapshot();

  void allow();
  void conclude();
  const Leg &leg() const { return *leg_; }
  bool has_all() const { return has_all_; }
  bool is_done() const { return is_done_; }
  // What the partner's first chunk has shown.
  Sender sender() const { return sender_; }

  // Says whether the buffer is safe to free.
  bool abandon(messages::Router &router) noexcept;
  size_t kept_bytes() const { return memory_.capacity(); }

 private:
  bool take_chunk(const messages::Envelope &chunk, const std::byte *data) override;
  void *buffer_for_rest(const messages::Envelope &rest) override;
  bool note_written_rest(size_t bytes) noexcept override;

  void check(const messages::Envelope &part);
  // Has room for all of the message.
  std::byte *buffer();
  std::byte *buffer_for_transfer() { return on_device_ != nullptr ? on_device_ : buffer(); }
  void catch_up();

  const Addressing &addressing_;
  const Leg *leg_ = nullptr;
  MessageCursor cursor_;
  size_t arrived_ = 0;              // the bytes before this have come, and those from the cursor on lie in the buffer
  size_t written_rest_ = 0;         // bytes
  std::byte *in_array_ = nullptr;   // the program's memory, if that can be the buffer
  std::byte *on_device_ = nullptr;  // takes what doesn't come in chunks
  Sender sender_ = Sender::unheard;
  bool may_store_ = false;
  bool has_all_ = false;
  bool is_done_ = true;
  messages::Transfer transfer_;
  Scratch memory_;
};

}  // namespace cohort::exchange
