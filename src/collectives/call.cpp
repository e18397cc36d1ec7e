#include "collectives/call.hpp"

#include <numeric>
#include "reduce/types.hpp"

namespace cohort::collectives {

Call internal_call(const InternalArguments &arguments, const cohort_signature_t &signature) {
  Call call{};
  call.collective = arguments.collective;
  call.root = arguments.root;
  call.send = arguments.send;
  call.recv = arguments.recv;
  call.count = arguments.count;
  call.in_place = static_cast<int>(arguments.in_place);
  call.memory = COHORT_MEMORY_HOST;
  call.is_on_host = true;
  call.signature = signature;
  if (arguments.reduction != nullptr) {
    call.reduction = *arguments.reduction;
    call.element_size = call.reduction.element_size();
    call.dtype = reduce::opaque_kind;
    call.op = call.reduction.operator_kind();
  } else if (arguments.collective != COHORT_BARRIER) {
    call.element_size = reduce::element_size(arguments.dtype);
    call.dtype = arguments.dtype;
    call.op = arguments.op;
    if (call.op != 0) call.reduction = reduce::Reduction(call.dtype, call.op);
  }
  return call;
}

size_t shared_block_bytes(const Call &call, int ranks) {
  const CollectiveTraits &traits = call.traits();
  if (!traits.varies) return call.count * call.element_size;
  if (!traits.sizes_are_shared()) return 0;
  const size_t *counts = traits.send.per_rank ? call.send_counts : call.recv_counts;
  return std::accumulate(counts, counts + ranks, size_t{0}) * call.element_size / static_cast<size_t>(ranks);
}

}  // namespace cohort::collectives
