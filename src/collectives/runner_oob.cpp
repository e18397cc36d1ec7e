#include "collectives/runner_oob.hpp"

namespace cohort::collectives {

Call Ballot::in_place(cohort_collective_t collective, cohort_dtype_t dtype, size_t count) const {
  Call call{};
  call.collective = collective;
  call.dtype = dtype;
  call.element_size = reduce::element_size(dtype);
  call.count = count;
  call.in_place = 1;
  call.memory = COHORT_MEMORY_HOST;
  call.signature = signature_;
  return call;
}

progress::Task Ballot::greatest(std::span<uint64_t> words) const {
  Call call = in_place(COHORT_ALLREDUCE, COHORT_UINT64, words.size());
  call.send = call.recv = words.data();
  call.op = COHORT_MAX;
  call.reduction = reduce::Reduction(call.dtype, call.op);
  co_await host_.run(call);
}

progress::Task Ballot::share(void *records, size_t record_bytes) const {
  Call call = in_place(COHORT_ALLGATHER, COHORT_BYTE, record_bytes);
  call.send = static_cast<std::byte *>(records) + record_bytes * static_cast<size_t>(rank_);
  call.recv = records;
  co_await host_.run(call);
}

}  // namespace cohort::collectives
