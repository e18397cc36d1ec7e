// A plan's messages between two ranks of a node, through an unnamed file of their own.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include <array>
#include "cohort_transport.h"
#include "support/rounding.hpp"
#include "transports/shm/cache_line.hpp"
#include "transports/shm/descriptor_socket.hpp"

namespace cohort::shm {

// Each direction is a ring of slots that only its sender writes. A start's messages pass through it end to end, in
// chunks. Both sides know all sizes, so no header travels, and small messages share one chunk and one flag.
//
// The file lasts until both ranks have unmapped it, so either may close the channel while the other still reads.
class Channel {
 public:
  struct Card {
    DescriptorSocket::Address address;  // of rank 1
    size_t chunk_bytes;                 // of the ring that the card's writer fills
  };
  static constexpr int steps = 3;

  Channel(const cohort_site_t &site, const cohort_traffic_t &traffic);
  ~Channel();
  Channel(const Channel &) = delete;

  const cohort_site_t &site() const { return site_; }

  void connect(int step, const void *peer_card, void *card);
  void start();
  void advance(unsigned patience, int *done);

 private:
  static constexpr size_t slots = 4;

  struct Flag {
    // How many chunks have been written, up to this slot's. Stored with release order, so it publishes the slot.
    std::atomic<uint64_t> written;
    uint64_t taken;  // what the writer had read of the opposite ring, which saves asking
  };

  // One direction, as one of its ends sees it.
  struct Ring {
    explicit Ring(std::span<const cohort_message_t> list);
    void cut_into(size_t bytes);
    size_t bytes() const { return apart + slots * slot_bytes; }
    // How many chunks the reader has finished with. Stored with release order, so its reads precede their reuse.
    std::atomic<uint64_t> &taken() const { return *reinterpret_cast<std::atomic<uint64_t> *>(memory); }
    std::byte *slot() const { return memory + apart + position % slots * slot_bytes; }
    void rewind();
    // Calls copy(in the slot, in a message, bytes) for each part of the next chunk.
    template <class Copy>
    void pass_chunk(Copy copy);

    std::byte *memory = nullptr;
    uint64_t position = 0;  // chunks passed since the channel was made
    uint64_t goal = 0;      // the same at the end of this start
    size_t message = 0;     // where the next chunk begins
    size_t offset = 0;
    size_t chunks = 0;  // of one start
    size_t chunk_bytes = 0;
    size_t data_offset = 0;
    size_t slot_bytes = 0;
    size_t total_bytes = 0;
    std::vector<cohort_message_t> messages;
  };

  bool put();
  bool take();
  void attach(const FileDescriptor &file);
  size_t file_bytes() const;

  Ring out_, in_;
  uint64_t known_taken_ = 0;  // of out_
  const cohort_site_t &site_;
  size_t counted_bytes_ = 0;
  std::optional<Mapping> mapping_;
  std::optional<DescriptorSocket> descriptor_socket_;  // during set-up
};

}  // namespace cohort::shm
