// Ordered streams of message fragments between every two ranks of a node.
#pragma once

#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "cohort_transport.h"
#include "support/rounding.hpp"
#include "transports/shm/cache_line.hpp"
#include "transports/shm/copy.hpp"

namespace cohort::shm {

// A sender has a short ring of notes for each receiver, and a small buffer beside each note. It also has a few large
// buffers for all receivers. Those are used while they are free and never waited for, so that a receiver that is away
// can't hold up the others. A rank writes only its own region:
//
//   Inlet for each sender | Notes for each receiver | small buffers | large buffers
class Conduits {
 public:
  struct alignas(line_bytes) Note {
    std::array<std::byte, 40> payload;
    uint64_t message_bytes;
    uint32_t offset;  // of the fragment, in the sender's region
    uint32_t length;
    int32_t tag;
    std::atomic<uint32_t>
        sequence_flag;  // how many notes the ring has had. Stored with release order, to publish the rest.
  };

  static size_t region_bytes(size_t ranks);

  // `memory` starts as zeros.
  Conduits(std::byte *memory, int rank, int size);

  // Sends the next fragment of a message, from `sent` on, and adds it to that. False if the ring is full.
  bool put(int receiver, std::span<const std::byte> message, int tag, size_t &sent);

  // The sender's next note, or NULL.
  const Note *peek(int sender) const {
    const uint32_t taken = peer(sender).taken;
    const Note &next = note(sender, rank_, taken);
    return next.sequence_flag.load(std::memory_order_acquire) == taken + 1 ? &next : nullptr;
  }
  const std::byte *fragment(int sender, const Note &note) const { return region(sender) + note.offset; }
  // A message is likely to be followed by an answer of its size.
  void prepare_to_answer(int sender, size_t bytes) const {
    if (bytes > small_bytes_) return;
    prepare_to_write(&note(rank_, sender, peer(sender).put), sizeof(Note));
    if (bytes > sizeof(Note::payload)) prepare_to_write(small_buffer(sender), bytes);
  }
  void pop(int sender) { inlet(rank_, sender).taken.store(++peer(sender).taken, std::memory_order_release); }

 private:
  static constexpr uint32_t ring_length = 16;
  static constexpr size_t large_buffers = 8;
  static constexpr size_t large_bytes = size_t{32} << 10;

  struct alignas(line_bytes) Inlet {
    // How many notes the receiver has finished with. Stored with release order, so its reads precede their reuse.
    std::atomic<uint32_t> taken;
  };
  struct Peer {
    uint64_t put = 0;          // notes to it,
    uint64_t known_taken = 0;  // and how many of them it is known to have finished with
    uint32_t taken = 0;        // notes from it
  };
  // A large buffer is free once its receiver has finished with so many notes.
  struct Loan {
    int receiver = 0;
    uint64_t until = 0;
  };

  static size_t small_bytes(size_t ranks);

  std::byte *region(int rank) const { return memory_ + static_cast<size_t>(rank) * region_bytes_; }
  Inlet &inlet(int receiver, int sender) const { return reinterpret_cast<Inlet *>(region(receiver))[sender]; }
  static size_t index(int receiver, uint64_t count) {
    return static_cast<size_t>(receiver) * ring_length + count % ring_length;
  }
  Note &note(int sender, int receiver, uint64_t count) const {
    return reinterpret_cast<Note *>(region(sender) + notes_offset_)[index(receiver, count)];
  }
  // The next one.
  std::byte *small_buffer(int receiver) const {
    return region(rank_) + small_offset_ + index(receiver, peer(receiver).put) * small_bytes_;
  }
  Peer &peer(int rank) { return peers_[static_cast<size_t>(rank)]; }
  const Peer &peer(int rank) const { return peers_[static_cast<size_t>(rank)]; }
  bool has_taken(int receiver, uint64_t count);
  std::byte *borrow_large_buffer(int receiver);

  std::byte *memory_;
  int rank_;
  size_t region_bytes_;
  size_t small_bytes_;
  size_t notes_offset_;
  size_t small_offset_;
  size_t large_offset_;
  std::vector<Peer> peers_;
  std::array<Loan, large_buffers> loans_{};
  size_t next_loan_ = 0;
};

}  // namespace cohort::shm
