// The entry points of the collectives.
#include "api/description.hpp"
#include "api/timer.hpp"
#include "batch/batch.hpp"

namespace {

using namespace cohort;

template <cohort_collective_t collective>
[[gnu::always_inline]] inline cohort_result_t enter(const char *function, const api::Arguments &arguments,
                                                    cohort_group_t handle, cohort_request_t *request,
                                                    api::Blocks send_blocks = {}, api::Blocks recv_blocks = {}) {
  static constexpr CollectiveTraits traits = traits_of(collective);
  if (request != nullptr) *request = nullptr;
  return guarded(
      function, [&]() __attribute__((always_inline)) {
        group::Group &group = group::usable(handle);
        const auto describe = [&](collectives::Call & call, uint64_t sequence) __attribute__((always_inline)) {
          new (&call) collectives::Call(
              api::describe_call(collective, traits, arguments, group.rank(), group.size(), sequence));
          if constexpr (traits.varies) {
            return api::check_blocks(call, send_blocks, recv_blocks, group.rank(), group.size());
          } else {
            api::check_buffers(collective, traits, call, group.rank(), group.size());
            return collectives::BlockArrays();
          }
        };
        if (batch::Batch *batch = batch::Recorder::open_batch(group)) {
          return batch->add_collective<collective>(function, request, describe);
        }
        collectives::Call call;
        collectives::BlockArrays layout = describe(call, group.next_sequence());
        call.signature.counts_digest ^= group.context();
        api::Timer timer(function, &group, call);
        if (request == nullptr) {
          group.run(call);
        } else {
          *request = group.start(call, std::move(layout));
        }
        timer.stop(request);
      });
}

}  // namespace

cohort_result_t cohort_barrier(cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_BARRIER>(__func__, {}, group, request);
}

cohort_result_t cohort_broadcast(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                                 cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_BROADCAST>(__func__, {send, recv, count, dtype, 0, root}, group, request);
}

cohort_result_t cohort_reduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                              int root, cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_REDUCE>(__func__, {send, recv, count, dtype, op, root}, group, request);
}

cohort_result_t cohort_allreduce(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                                 cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_ALLREDUCE>(__func__, {send, recv, count, dtype, op}, group, request);
}

cohort_result_t cohort_scan(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                            cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_SCAN>(__func__, {send, recv, count, dtype, op}, group, request);
}

cohort_result_t cohort_exscan(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                              cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_EXSCAN>(__func__, {send, recv, count, dtype, op}, group, request);
}

cohort_result_t cohort_gather(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                              cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_GATHER>(__func__, {send, recv, count, dtype, 0, root}, group, request);
}

cohort_result_t cohort_scatter(const void *send, void *recv, size_t count, cohort_dtype_t dtype, int root,
                               cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_SCATTER>(__func__, {send, recv, count, dtype, 0, root}, group, request);
}

cohort_result_t cohort_allgather(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_group_t group,
                                 cohort_request_t *request) {
  return enter<COHORT_ALLGATHER>(__func__, {send, recv, count, dtype}, group, request);
}

cohort_result_t cohort_alltoall(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_group_t group,
                                cohort_request_t *request) {
  return enter<COHORT_ALLTOALL>(__func__, {send, recv, count, dtype}, group, request);
}

cohort_result_t cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_dtype_t dtype, cohort_op_t op,
                                      cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_REDUCE_SCATTER>(__func__, {send, recv, count, dtype, op}, group, request);
}

cohort_result_t cohort_gatherv(const void *send, size_t send_count, void *recv, const size_t *counts,
                               const size_t *offsets, cohort_dtype_t dtype, int root, cohort_group_t group,
                               cohort_request_t *request) {
  return enter<COHORT_GATHERV>(__func__, {send, recv, send_count, dtype, 0, root}, group, request, {},
                               {counts, offsets});
}

cohort_result_t cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets, void *recv,
                                size_t recv_count, cohort_dtype_t dtype, int root, cohort_group_t group,
                                cohort_request_t *request) {
  return enter<COHORT_SCATTERV>(__func__, {send, recv, recv_count, dtype, 0, root}, group, request, {counts, offsets});
}

cohort_result_t cohort_allgatherv(const void *send, size_t send_count, void *recv, const size_t *counts,
                                  const size_t *offsets, cohort_dtype_t dtype, cohort_group_t group,
                                  cohort_request_t *request) {
  return enter<COHORT_ALLGATHERV>(__func__, {send, recv, send_count, dtype}, group, request, {}, {counts, offsets});
}

cohort_result_t cohort_alltoallv(const void *send, const size_t *send_counts, const size_t *send_offsets, void *recv,
                                 const size_t *recv_counts, const size_t *recv_offsets, cohort_dtype_t dtype,
                                 cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_ALLTOALLV>(__func__, {send, recv, 0, dtype}, group, request, {send_counts, send_offsets},
                                 {recv_counts, recv_offsets});
}

cohort_result_t cohort_reduce_scatterv(const void *send, void *recv, const size_t *counts, cohort_dtype_t dtype,
                                       cohort_op_t op, cohort_group_t group, cohort_request_t *request) {
  return enter<COHORT_REDUCE_SCATTERV>(__func__, {send, recv, 0, dtype, op}, group, request, {counts, nullptr});
}
