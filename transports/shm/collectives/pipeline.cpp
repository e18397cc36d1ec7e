#include "transports/shm/collectives/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "transports/shm/collectives/chunked.hpp"
#include "transports/shm/collectives/single.hpp"

namespace cohort::shm {
namespace {

constexpr size_t largest_element = 4096;

// A slot holds a piece for each of `parts` readers, and a line for each one's trailer.
size_t piece_limit(const Geometry &geometry, size_t parts) { return geometry.part_bytes(parts) - line_bytes; }

// Slicing costs a second wait, and saves reading the vector from all but two of the ranks.
size_t slicing_threshold(size_t ranks) {
  constexpr size_t worth_a_wait = size_t{8} << 10;
  return ranks > 2 ? worth_a_wait / (ranks - 2) : SIZE_MAX;
}

// A writer's ring of 8 slots should stay within half of its L2. Beyond 32 KiB a longer piece saves nothing.
size_t usual_piece(const Caches &caches) {
  return std::clamp(std::bit_floor(caches.l2_bytes / (2 * size_t{Geometry::slots})), size_t{8} << 10, size_t{32} << 10);
}

bool fits_one_chunk(const CallState &state, Dataflow dataflow, size_t bytes) {
  return bytes <= state.usual_piece && bytes <= (dataflow.parted ? state.part_limit : state.whole_limit);
}

constexpr bool can_slice(int collective) { return collective == COHORT_ALLREDUCE || collective == COHORT_REDUCE; }
constexpr bool can_copy_once(int collective) { return collective == COHORT_SCATTER || collective == COHORT_ALLTOALL; }

template <int collective>
bool start(CallState &state, const cohort_call_t &call) {
  constexpr Dataflow dataflow = dataflow_of(collective);
  const size_t bytes = call.count * call.element_size;
  if constexpr (can_slice(collective)) {
    if (bytes > state.sliced_above) return Chunked<collective, true>::start(state, call);
  }
  if constexpr (collective == COHORT_BARRIER) {
    return Single<collective>::start(state, call);
  } else {
    if constexpr (!dataflow.varies) {
      const bool is_one_chunk = fits_one_chunk(state, dataflow, bytes);
      if (is_one_chunk && (!dataflow.folds || call.has_factor == 0)) return Single<collective>::start(state, call);
    }
    if (can_copy_once(collective) && state.single_copy.suits(state, bytes))
      return state.single_copy.start(state, call, Chunked<collective, false>::start);
    return Chunked<collective, false>::start(state, call);
  }
}

template <size_t... index>
constexpr auto make_starters(std::index_sequence<index...> /*indices*/) {
  return std::array{&start<index + 1>...};
}

}  // namespace

constinit const decltype(Pipeline::starters) Pipeline::starters =
    make_starters(std::make_index_sequence<collective_traits.size()>());

Pipeline::Pipeline(const cohort_site_t &site, std::byte *memory, const Geometry &geometry)
    : state_{.segment = CollectiveSegment(site, memory, geometry),
             .site = site,
             .rank = site.rank,
             .size = site.size,
             .whole_limit = piece_limit(geometry, 1),
             .part_limit = piece_limit(geometry, geometry.ranks - 1),
             .sliced_above = slicing_threshold(geometry.ranks),
             .usual_piece = usual_piece(geometry.caches),
             .long_block = geometry.caches.l2_bytes,
             .uncached_result = geometry.caches.uncached_result} {}

size_t Pipeline::least_slot_bytes(size_t ranks) { return std::max(size_t{1024}, 2 * line_bytes * (ranks - 1)); }

size_t Pipeline::max_reduced_element() const { return std::min(largest_element, state_.part_limit); }

const char *Pipeline::algorithm(cohort_collective_t collective, size_t block_bytes) const {
  const Dataflow dataflow = dataflow_of(collective);
  if (can_slice(collective) && block_bytes > state_.sliced_above) return "sliced";
  if (can_copy_once(collective) && state_.single_copy.suits(state_, block_bytes)) return "single_copy";
  if (!fits_one_chunk(state_, dataflow, block_bytes)) return "pipelined";
  const size_t parts = dataflow.parted ? static_cast<size_t>(state_.size) - 1 : 1;
  return stride_for(block_bytes + (dataflow.sized ? word : 0)) * parts <= FlagLine::payload_bytes ? "inline"
                                                                                                  : "one_wait";
}

}  // namespace cohort::shm
