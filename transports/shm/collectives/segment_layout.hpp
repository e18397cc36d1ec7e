// The layout of a link's collective segment. Every cache line but the abort flag's has one writer at a time.
//
//   AbortFlag | rank 0's region | rank 1's region | ...
//   a region: ControlBlock | slots | ping-pong buffers
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "cohort_transport.h"
#include "support/cache_line.hpp"
#include "support/caches.hpp"
#include "support/rounding.hpp"
#include "transports/shm/liveness.hpp"

namespace cohort::shm {

// A writer's parts lie in the order of their readers, with none for itself.
constexpr size_t part_for(int reader, int writer) { return static_cast<size_t>(reader - (reader > writer ? 1 : 0)); }

// A rank's announcement of one call. A tiny payload, its signature and its flag arrive in one transfer of this line.
struct alignas(line_bytes) FlagLine {
  static constexpr uint16_t no_slot = UINT16_MAX;
  static constexpr size_t payload_bytes = 40;

  std::array<std::byte, payload_bytes> payload;
  uint16_t first_slot;    // of chunk 0; the others follow around the ring. no_slot if the data is in `payload`.
  uint16_t stride_words;  // from one reader's part of a chunk to the next one's, in 8 bytes
  std::atomic<uint32_t> combined;  // chunks whose slice this rank has reduced
  uint64_t history;                // a digest of the signatures of all calls up to this one
  // The call's number and the chunks written. Stored with release order, so it publishes them and the fields above.
  std::atomic<uint64_t> sequence_flag;
};
static_assert(sizeof(FlagLine) == line_bytes && std::atomic<uint64_t>::is_always_lock_free);

struct ControlBlock {
  // How many calls a rank can be ahead of the slowest.
  static constexpr size_t window = 64;

  // The call and the chunk up to which this rank has finished reading the others' memory. Stored with release order,
  // so those reads happen before the writes of whoever reuses that memory.
  alignas(apart) std::atomic<uint64_t> consumed;
  std::atomic<uint64_t> logged;  // the latest call in `signatures`
  alignas(apart) ProcessId owner;
  std::atomic<bool> has_left;  // it has closed the link; stored with release order after its last call
  alignas(apart) std::array<FlagLine, window> flag_lines;
  // For reports of mismatches. Twice as long as the window, so that the entries which a rank reads for its own last
  // calls aren't overwritten by a rank that is ahead.
  std::array<cohort_signature_t, 2 * window> signatures;
};

// Raised by the first rank that finds the group broken.
struct AbortFlag {
  enum : uint32_t { quiet, being_written, raised };
  std::atomic<uint32_t> state;
  cohort_result_t result;
  std::array<char, 760> text;
};

struct Geometry {
  static constexpr uint32_t slots = 8;
  static constexpr uint32_t ping_pong_buffers = 2;  // each of a slot's size
  static constexpr int most_ping_pong_ranks = 16;   // more ranks get no ping-pong buffers, to save memory

  size_t ranks = 0;
  size_t slot_bytes = 0;  // a multiple of line_bytes
  size_t page_bytes = 0;
  Caches caches = Caches();

  size_t part_bytes(size_t parts) const { return slot_bytes / parts / line_bytes * line_bytes; }
  size_t region_bytes() const {
    return round_up(
        sizeof(ControlBlock) + (slots + (ranks <= most_ping_pong_ranks ? ping_pong_buffers : 0)) * slot_bytes,
        page_bytes);
  }
  // Regions start on pages of their own, so that each lies in its owner's NUMA node.
  size_t region_offset(size_t rank) const { return round_up(sizeof(AbortFlag), page_bytes) + rank * region_bytes(); }
  size_t total_bytes() const { return region_offset(ranks); }
};

}  // namespace cohort::shm
