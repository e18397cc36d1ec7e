// How far the running call has got, and the limits within which it runs.
#pragma once

#include <vector>

#include "support/copy.hpp"
#include "transports/shm/collectives/collective_segment.hpp"
#include "transports/shm/collectives/single_copy.hpp"

namespace cohort::shm {

constexpr size_t word = sizeof(uint64_t);

// The distance between the parts that a chunk holds for two readers. Parts keep the alignment of their elements, and
// large ones start on cache lines.
constexpr size_t stride_for(size_t bytes) {
  return bytes > line_bytes ? round_up(bytes, line_bytes) : round_up(bytes, word);
}

struct CallState {
  // What this rank has last read from another rank's flag line.
  struct Source {
    const FlagLine *line;
    uint32_t published;
    uint32_t first_slot;
    size_t stride;
  };

  CollectiveSegment segment;
  const cohort_site_t &site;
  int rank;
  int size;
  size_t whole_limit;   // the most bytes of a block in one chunk, if all readers share the block
  size_t part_limit;    // the same, if each reader has a block of its own
  size_t sliced_above;  // the bytes beyond which a reduction of whole vectors is sliced
  // The bytes of one block that go into a chunk. Short pieces let readers start sooner. From `long_block` on, pieces
  // are twice as long, since fewer flag updates then gain more, most of all between distant cores.
  size_t usual_piece;
  size_t long_block;
  size_t uncached_result;

  const cohort_call_t *call = nullptr;
  bool (*advance)(CallState &) = nullptr;
  int arrived = 0;  // the sources below this rank number have announced the call
  // The chunks that have passed each of the three stages, and their total.
  uint32_t packed = 0;
  uint32_t combined = 0;
  uint32_t unpacked = 0;
  uint32_t chunks = 0;
  uint32_t own_chunks = 0;  // the chunks in which this rank has data to write
  uint32_t first_slot = 0;
  size_t piece = 0;   // units of one block in a chunk
  size_t stride = 0;  // of this rank's parts
  bool uses_ping_pong = false;
  bool prefetches = false;
  bool streams = false;  // the result is written past the caches

  // By rank.
  std::vector<Source> sources = std::vector<Source>(static_cast<size_t>(size));
  std::vector<const void *> inputs = std::vector<const void *>(static_cast<size_t>(size));
  std::vector<double> factors = std::vector<double>(static_cast<size_t>(size));

  SingleCopy single_copy{};
};

}  // namespace cohort::shm
