#include "collectives/call.hpp"

#include <numeric>

namespace cohort::collectives {

size_t shared_block_bytes(const Call &call, int ranks) {
  const CollectiveTraits &traits = call.traits();
  if (!traits.varies) return call.count * call.element_size;
  if (!traits.sizes_are_shared()) return 0;
  const size_t *counts = traits.send.per_rank ? call.send_counts : call.recv_counts;
  return std::accumulate(counts, counts + ranks, size_t{0}) * call.element_size / static_cast<size_t>(ranks);
}

}  // namespace cohort::collectives
