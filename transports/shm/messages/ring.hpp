// The ring through which one rank of a node sends to another: descriptors in order, a payload area for their data, and
// a short queue of replies that runs the other way.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>
#include <utility>

#include "support/assert.hpp"
#include "support/copy.hpp"
#include "support/rounding.hpp"

namespace cohort::shm {

// Where a message's data waits in its sender.
struct RemoteData {
  uint64_t id;         // by which replies and fragments name the message
  uint64_t address;    // in the sender's memory
  uint64_t done_flag;  // the address at which the sender's memory takes the id, if the replies are full
};

// One cache line, so that a small message and its flag arrive in one transfer.
struct alignas(line_bytes) Descriptor {
  enum Kind : uint8_t {
    eager,       // a whole message
    chunk,       // the next part of an exchange's message
    rendezvous,  // announces a message whose data stays with the sender until it is matched
    via_link,    // announces one whose data comes over the group's link, since it lies on a GPU
    fragment,    // the next part of a rendezvous message's data
    delivered,   // the sender has since written it into its receive, so the receiver skips it
  };
  static constexpr size_t inline_bytes = 40;
  static constexpr size_t inline_chunk_bytes = inline_bytes - sizeof(uint64_t);
  static constexpr uint8_t no_buffer = UINT8_MAX;

  union {
    std::array<std::byte, inline_bytes> data;  // of an eager message that fits
    RemoteData remote;
  };
  uint64_t bytes;   // of the message, or of the fragment
  uint32_t offset;  // of the data in the payload area
  int32_t tag;
  Kind kind;
  uint8_t context;
  uint8_t buffer;     // the pooled buffer that holds the data, or `no_buffer`
  uint32_t sequence;  // how many descriptors the ring has had. Stored with release order, to publish the rest.

  // An exchange's signature follows its data, or the words that say where that is.
  uint64_t signature() const {
    uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const std::byte *>(this) + inline_chunk_bytes, sizeof word);
    return word;
  }
  void set_signature(uint64_t word) {
    std::memcpy(reinterpret_cast<std::byte *>(this) + inline_chunk_bytes, &word, sizeof word);
  }
};
static_assert(sizeof(Descriptor) == line_bytes);

// The receiver's answer to a rendezvous.
struct Reply {
  enum Kind : uint32_t {
    stream,    // send the first `bytes` through the ring, if the request still stands
    write,     // write the first `bytes` to `address`, if the offer still stands
    finished,  // the receiver needs no more
  };

  Kind kind;
  uint64_t id;
  uint64_t bytes = 0;
  uint64_t address = 0;
};

// It starts as zeros. The payload area follows it, and then the pooled buffers.
struct RingHeader {
  static constexpr uint32_t length = 64;
  static constexpr uint32_t most_replies = 15;
  // Its own pooled buffers have the numbers below this, and those of the opposite ring the next ones.
  static constexpr uint8_t buffers = 8;
  // The states of an offer to write, besides the message's id while it stands.
  enum : uint64_t { no_offer, being_written, written };

  // The receiver writes these.
  alignas(apart) std::atomic<uint32_t> taken;  // descriptors. Release order: its reads precede their reuse.
  std::atomic<uint64_t> buffered_bytes;        // of this sender's messages that it holds unmatched
  alignas(apart) std::atomic<uint32_t> replies_put;
  std::array<Reply, most_replies + 1> replies;

  // The sender writes these.
  alignas(apart) std::atomic<uint32_t> replies_taken;
  alignas(apart) uint32_t payload_bytes;
  uint32_t buffer_bytes;  // of each; 0 in a small ring
  // Descriptors for which the ring has no room wait in the sender's own memory. Both fields change only under the
  // sender's queue lock. A receiver that has read the descriptors from there sets the count to zero.
  alignas(apart) std::atomic<uint64_t> backlog_count;
  uint64_t backlog_address;

  // Both write these.
  alignas(apart) std::atomic<uint32_t> returned_buffers;  // a bit for each
  alignas(apart) std::atomic<uint64_t> offer;
  std::atomic<uint64_t> request;  // the id of the message whose stream is wanted, or 0

  alignas(apart) std::array<Descriptor, length> descriptors;

  // The sender takes it to begin the stream, or else the receiver to do without.
  bool take_request(uint64_t id) { return request.compare_exchange_strong(id, 0, std::memory_order_relaxed); }

  std::byte *payload() { return reinterpret_cast<std::byte *>(this + 1); }
  std::byte *buffer(uint8_t number) { return payload() + payload_bytes + size_t{number} * buffer_bytes; }

  // Of an eager message, a chunk or a fragment. `opposite` may be NULL unless one of its buffers is in use.
  const std::byte *data_of(const Descriptor &descriptor, RingHeader *opposite) {
    if (descriptor.buffer != Descriptor::no_buffer) {
      return descriptor.buffer < buffers ? buffer(descriptor.buffer) : opposite->buffer(descriptor.buffer - buffers);
    }
    const bool is_inline =
        descriptor.kind == Descriptor::eager
            ? descriptor.bytes <= Descriptor::inline_bytes
            : descriptor.kind == Descriptor::chunk && descriptor.bytes <= Descriptor::inline_chunk_bytes;
    return is_inline ? descriptor.data.data() : payload() + descriptor.offset;
  }
};

// Of one descriptor: small enough that several are under way at once.
constexpr size_t largest_payload(size_t payload_bytes, size_t buffer_bytes) {
  return std::max(payload_bytes / 4 / line_bytes * line_bytes, buffer_bytes);
}

// Writing a line that another core has read means taking it back first, which between distant cores costs as much as
// the transfer itself. So a pooled buffer passes to the rank that has read it, which writes its next message to that
// peer there. Only a rank that gets more than it sends gives buffers back.
class RingWriter {
 public:
  RingWriter() = default;
  explicit RingWriter(RingHeader &ring)
      : ring_(&ring),
        capacity_(ring.payload_bytes),
        buffer_bytes_(ring.buffer_bytes),
        largest_payload_(shm::largest_payload(capacity_, buffer_bytes_)) {
    for (; buffer_bytes_ != 0 && held_count_ < RingHeader::buffers; ++held_count_) held_[held_count_] = held_count_;
  }

  explicit operator bool() const { return ring_ != nullptr; }
  RingHeader &header() const { return *ring_; }
  size_t largest_payload() const { return largest_payload_; }

  bool has_room() {
    return put_ - known_taken_ < RingHeader::length || (look_at_reader(), put_ - known_taken_ < RingHeader::length);
  }
  // The descriptor to fill in. The ring must have room.
  Descriptor &next() const { return ring_->descriptors[put_ % RingHeader::length]; }
  size_t largest_without_buffer() const { return shm::largest_payload(capacity_, 0); }
  // Room for its data, or NULL. publish() must follow. `is_answered` says that as much is likely to come back, in the
  // same buffer.
  std::byte *claim_payload(size_t bytes, bool is_answered = false) {
    COHORT_ASSERT(bytes <= largest_payload());
    if ((is_answered || bytes > largest_unpooled) && bytes <= buffer_bytes_) {
      if (std::byte *buffer = claim_buffer()) return buffer;
    }
    if (bytes > largest_without_buffer()) return nullptr;
    const size_t needed = round_up(bytes, line_bytes);
    const size_t skipped = next_offset_ + needed > capacity_ ? capacity_ - next_offset_ : 0;
    const auto fits = [&] { return claimed_ + skipped + needed - known_freed_ <= capacity_; };
    if (!fits() && (look_at_reader(), !fits())) return nullptr;
    const size_t offset = skipped != 0 || next_offset_ == capacity_ ? 0 : next_offset_;
    claimed_ += skipped + needed;
    next_offset_ = offset + needed;
    claimed_offset_ = static_cast<uint32_t>(offset);
    return ring_->payload() + offset;
  }
  // The reader is polling the descriptor's line, so all of it is written in one burst, after the payload.
  void publish(Descriptor::Kind kind, uint8_t context, int tag, size_t bytes) {
    COHORT_ASSERT(put_ - ring_->taken.load(std::memory_order_relaxed) < RingHeader::length);
    Descriptor &descriptor = next();
    descriptor.bytes = bytes;
    descriptor.offset = claimed_offset_;
    descriptor.tag = tag;
    descriptor.kind = kind;
    descriptor.context = context;
    descriptor.buffer = std::exchange(claimed_buffer_, Descriptor::no_buffer);
    claimed_after_[put_ % RingHeader::length] = claimed_;
    std::atomic_ref(descriptor.sequence).store(++put_, std::memory_order_release);
  }

  // Whether the reader holds fewer than `budget` unmatched bytes. The answer may lag by what the ring holds.
  bool is_within(size_t budget) { return known_buffered_ < budget || (look_at_reader(), known_buffered_ < budget); }

  // Takes from the reader the lines that a message of this size would be written to.
  void prepare_for(size_t bytes) const {
    prepare_to_write(&next(), sizeof(Descriptor));
    if (bytes > Descriptor::inline_bytes && bytes <= largest_unpooled && next_offset_ + bytes <= capacity_)
      prepare_to_write(ring_->payload() + next_offset_, bytes);
  }

  // Offers it a buffer that this rank has read in the opposite ring, by that ring's number. Says whether it keeps it.
  [[gnu::noinline]] bool adopt_buffer(RingHeader &opposite, uint8_t number) {
    collect_returned_buffers();
    if (opposite.buffer_bytes != buffer_bytes_ || held_count_ >= most_held) return false;
    opposite_ = &opposite;
    held_[held_count_++] = number ^ RingHeader::buffers;
    return true;
  }
  const std::byte *data_of(const Descriptor &descriptor) const { return ring_->data_of(descriptor, opposite_); }

  std::optional<Reply> take_reply() {
    if (ring_->replies_put.load(std::memory_order_acquire) == replies_taken_) return std::nullopt;
    const Reply reply = ring_->replies[replies_taken_ % ring_->replies.size()];
    ring_->replies_taken.store(++replies_taken_, std::memory_order_release);
    return reply;
  }

  uint32_t put_count() const { return put_; }
  uint32_t taken_count() const { return ring_->taken.load(std::memory_order_acquire); }
  Descriptor &at(uint32_t count) const { return ring_->descriptors[count % RingHeader::length]; }

 private:
  // Up to here a prefetch takes the lines back in time.
  static constexpr size_t largest_unpooled = 1024;
  // Of the pair's buffers, so that the peer keeps enough for a pipeline.
  static constexpr uint8_t most_held = RingHeader::buffers + 2;

  void collect_returned_buffers() {
    if (ring_->returned_buffers.load(std::memory_order_relaxed) == 0) return;
    for (uint32_t bits = ring_->returned_buffers.exchange(0, std::memory_order_acquire); bits != 0; bits &= bits - 1)
      held_[held_count_++] = static_cast<uint8_t>(std::countr_zero(bits));
  }

  // The one that was read last, which is most likely to be in this core's cache.
  std::byte *claim_buffer() {
    if (held_count_ == 0) collect_returned_buffers();
    if (held_count_ == 0) return nullptr;
    const uint8_t number = claimed_buffer_ = held_[--held_count_];
    COHORT_ASSERT(number < RingHeader::buffers || opposite_ != nullptr);
    return number < RingHeader::buffers ? ring_->buffer(number) : opposite_->buffer(number - RingHeader::buffers);
  }

  [[gnu::noinline]] void look_at_reader() {
    const uint32_t taken = taken_count();
    COHORT_ASSERT(taken - known_taken_ <= put_ - known_taken_);
    if (taken != known_taken_) known_freed_ = claimed_after_[(taken - 1) % RingHeader::length];
    known_taken_ = taken;
    known_buffered_ = ring_->buffered_bytes.load(std::memory_order_relaxed);
  }

  RingHeader *ring_ = nullptr;
  uint32_t put_ = 0;
  uint32_t known_taken_ = 0;
  uint32_t replies_taken_ = 0;
  uint32_t claimed_offset_ = 0;
  size_t known_buffered_ = 0;
  size_t capacity_ = 0;
  size_t buffer_bytes_ = 0;
  size_t largest_payload_ = 0;
  uint8_t claimed_buffer_ = Descriptor::no_buffer;
  uint8_t held_count_ = 0;
  std::array<uint8_t, size_t{2} * RingHeader::buffers> held_{};
  RingHeader *opposite_ = nullptr;
  size_t next_offset_ = 0;
  // Bytes of the payload area since the ring was made, with what was skipped at its end.
  uint64_t claimed_ = 0;
  uint64_t known_freed_ = 0;
  std::array<uint64_t, RingHeader::length> claimed_after_{};  // each descriptor
};

class RingReader {
 public:
  RingReader() = default;
  explicit RingReader(RingHeader &ring) : ring_(&ring) {}

  explicit operator bool() const { return ring_ != nullptr; }
  RingHeader &header() const { return *ring_; }

  // The next descriptor, or NULL.
  const Descriptor *peek() const {
    Descriptor &next = ring_->descriptors[taken_ % RingHeader::length];
    return std::atomic_ref(next.sequence).load(std::memory_order_acquire) == taken_ + 1 ? &next : nullptr;
  }
  // `opposite` is this rank's ring to the sender, or NULL.
  const std::byte *data_of(const Descriptor &descriptor, const RingWriter *opposite) const {
    return ring_->data_of(descriptor, opposite != nullptr ? &opposite->header() : nullptr);
  }
  void pop(RingWriter *opposite) {
    const uint8_t buffer = ring_->descriptors[taken_ % RingHeader::length].buffer;
    if (buffer != Descriptor::no_buffer && (opposite == nullptr || !opposite->adopt_buffer(*ring_, buffer))) {
      ring_->returned_buffers.fetch_or(1U << buffer, std::memory_order_release);
    }
    ring_->taken.store(++taken_, std::memory_order_release);
  }

  uint32_t room_for_replies() const {
    const uint32_t unread = replies_put_ - ring_->replies_taken.load(std::memory_order_acquire);
    COHORT_ASSERT(unread <= RingHeader::most_replies);
    return RingHeader::most_replies - unread;
  }
  void reply(const Reply &reply) {
    COHORT_ASSERT(room_for_replies() != 0);
    ring_->replies[replies_put_ % ring_->replies.size()] = reply;
    ring_->replies_put.store(++replies_put_, std::memory_order_release);
  }

 private:
  RingHeader *ring_ = nullptr;
  uint32_t taken_ = 0;
  uint32_t replies_put_ = 0;
};

}  // namespace cohort::shm
