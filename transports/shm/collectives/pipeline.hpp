// Runs a collective through the collective segment, in the way that suits its size.
#pragma once

#include "transports/shm/collectives/call_state.hpp"
#include "transports/shm/collectives/dataflow.hpp"

namespace cohort::shm {

class Pipeline {
 public:
  // Prepares this rank's part of the memory. Nobody may make a call until all have done so.
  Pipeline(const cohort_site_t &site, std::byte *memory, const Geometry &geometry);

  CollectiveSegment &segment() { return state_.segment; }

  // The least size of a slot, and the largest element that these slots can reduce.
  static size_t least_slot_bytes(size_t ranks);
  size_t max_reduced_element() const;

  // Each says whether the call is done.
  bool start(const cohort_call_t &call) { return starters[call.collective - 1](state_, call); }
  bool advance() { return state_.advance(state_); }

  const char *algorithm(cohort_collective_t collective, size_t block_bytes) const;

 private:
  static const std::array<bool (*)(CallState &, const cohort_call_t &), collective_traits.size()> starters;

  CallState state_;
};

}  // namespace cohort::shm
