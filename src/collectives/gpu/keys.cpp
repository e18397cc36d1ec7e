#include "collectives/gpu/keys.hpp"

#include <numeric>

#include "collectives/gpu/workspace.hpp"

namespace cohort::collectives {
namespace {

size_t input_count(const Call &call, int ranks) {
  if (call.traits().varies) return std::accumulate(call.send_counts, call.send_counts + ranks, size_t{0});
  return call.traits().send.per_rank ? call.count * static_cast<size_t>(ranks) : call.count;
}

void convert(const Call &call, cohort_kernel_step_t step, void *to, const void *from, size_t count,
             const gpu::Stream &stream) {
  const cohort_kernel_t kernel{step, call.dtype, call.op, 0, 1, to, from, nullptr, count};
  const gpu::Scope scope(stream.device);
  gpu::check(gpu::table().launch(&kernel, stream.handle));
}

}  // namespace

// One rank's result is a plain copy.
bool has_keys(const Call &call, int ranks) {
  return (call.op == COHORT_MIN || call.op == COHORT_MAX) &&
         (call.dtype == COHORT_FLOAT32 || call.dtype == COHORT_FLOAT64) && ranks > 1 &&
         call.traits().prefix == CollectiveTraits::no_prefix &&
         scratch_for_keys(call, ranks) <= StreamWorkspace::least_scratch_bytes;
}

size_t scratch_for_keys(const Call &call, int ranks) {
  return call.collective == COHORT_ALLREDUCE ? 0 : input_count(call, ranks) * call.element_size;
}

Call make_keys(const Call &call, int ranks, std::byte *scratch, const gpu::Stream &stream) {
  void *const keys = call.collective == COHORT_ALLREDUCE ? call.recv : scratch;
  convert(call, COHORT_KERNEL_TO_KEYS, keys, call.send, input_count(call, ranks), stream);
  Call of_keys = call;
  of_keys.send = keys;
  of_keys.dtype = call.dtype == COHORT_FLOAT32 ? COHORT_UINT32 : COHORT_UINT64;
  return of_keys;
}

void restore_from_keys(const Call &call, const gpu::Stream &stream) {
  if (call.recv != nullptr) convert(call, COHORT_KERNEL_FROM_KEYS, call.recv, call.recv, call.count, stream);
}

}  // namespace cohort::collectives
