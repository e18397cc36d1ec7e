// The entry points of exact sums and accumulators.
#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "batch/batch.hpp"
#include "exact/gpu_staging.hpp"
#include "exact/sums.hpp"

namespace {

using namespace cohort;

size_t checked_size(cohort_dtype_t dtype) {
  const size_t size = reduce::element_size(dtype);
  if (dtype != COHORT_FLOAT32 && dtype != COHORT_FLOAT64) {
    fail(COHORT_ERR_ARGUMENT, "exact sums don't apply to the type ", reduce::type_name(dtype),
         "; they take float32 or float64");
  }
  return size;
}

reduce::Terms checked_values(const void *values, size_t count, cohort_dtype_t dtype) {
  api::require_buffer(values, api::bytes_of(count, checked_size(dtype)), "values");
  return {values, nullptr, count, dtype};
}

reduce::Terms checked_products(const void *x, const void *y, size_t count, cohort_dtype_t dtype) {
  const size_t bytes = api::bytes_of(count, checked_size(dtype));
  api::require_buffer(x, bytes, "x");
  api::require_buffer(y, bytes, "y");
  return {x, y, count, dtype};
}

template <class Accumulator>
auto &checked_sum(Accumulator *accumulator, const char *name) {
  auto &sum = reduce::sum_in(required(accumulator, name));
  if (!sum.is_plausible()) fail(COHORT_ERR_ARGUMENT, name, " holds no sum; start from COHORT_ACCUMULATOR_INIT");
  return sum;
}

// `describe` checks the arguments, and fills in all but the sequence number.
template <class Describer>
cohort_result_t enter(const char *function, cohort_group_t handle, cohort_request_t *request, Describer describe) {
  if (request != nullptr) *request = nullptr;
  return guarded(function, [&] {
    group::Group &group = group::usable(handle);
    if (batch::Batch *batch = batch::Recorder::open_batch(group)) {
      return batch->add_derived(function, request, [&] { return exact::record_exact(group, describe()); });
    }
    const uint64_t sequence = group.next_sequence();
    exact::ExactCall call = describe();
    call.sequence = sequence;
    const size_t bytes = call.terms.count * reduce::element_size(call.dtype) + call.accumulators.size_bytes();
    api::Timer timer(function, &group, api::ExactSum{bytes});
    if (request == nullptr) {
      exact::run_exact(group, call);
    } else {
      *request = exact::start_exact(group, call);
    }
    timer.stop(request);
  });
}

exact::ExactCall one_sum(int kind, const reduce::Terms &terms, void *result, const char *name) {
  api::require_buffer(result, reduce::element_size(terms.dtype), name);
  return {.kind = kind, .terms = terms, .accumulators = {}, .results = result, .dtype = terms.dtype};
}

void accumulate(const reduce::Terms &terms, const cohort_memory_t &memory, cohort_accumulator_t *accumulator) {
  reduce::ExactSum &sum = checked_sum(accumulator, "accumulator");
  const bool is_on_host = checked_memory(memory, "memory") == COHORT_MEMORY_HOST;
  const exact::ArrayDevices devices = is_on_host ? exact::ArrayDevices() : exact::ArrayDevices::of(terms, nullptr, {});
  if (!devices.involve_a_gpu()) return sum.add(terms);
  devices.admit_to_host();
  // Apart, so that a failure adds nothing.
  reduce::ExactSum part;
  progress::Task staging = exact::add_staged(part, terms, devices);
  progress::wait_until([&] { return staging.advance(); });
  sum.add(part);
}

}  // namespace

cohort_result_t cohort_exact_sum(const void *values, void *sum, size_t count, cohort_dtype_t dtype,
                                 cohort_group_t group, cohort_request_t *request) {
  return enter(__func__, group, request,
               [&] { return one_sum(reduce::exact_sum_kind, checked_values(values, count, dtype), sum, "sum"); });
}

cohort_result_t cohort_exact_dot(const void *x, const void *y, void *dot, size_t count, cohort_dtype_t dtype,
                                 cohort_group_t group, cohort_request_t *request) {
  return enter(__func__, group, request,
               [&] { return one_sum(reduce::exact_dot_kind, checked_products(x, y, count, dtype), dot, "dot"); });
}

cohort_result_t cohort_accumulator_add(const void *values, size_t count, cohort_dtype_t dtype, cohort_memory_t memory,
                                       cohort_accumulator_t *accumulator) {
  return guarded(__func__, [&] { accumulate(checked_values(values, count, dtype), memory, accumulator); });
}

cohort_result_t cohort_accumulator_add_dot(const void *x, const void *y, size_t count, cohort_dtype_t dtype,
                                           cohort_memory_t memory, cohort_accumulator_t *accumulator) {
  return guarded(__func__, [&] { accumulate(checked_products(x, y, count, dtype), memory, accumulator); });
}

cohort_result_t cohort_accumulator_merge(const cohort_accumulator_t *from, cohort_accumulator_t *into) {
  return guarded(__func__, [&] { checked_sum(into, "into").add(checked_sum(from, "from")); });
}

cohort_result_t cohort_accumulator_round(const cohort_accumulator_t *accumulator, void *sum, cohort_dtype_t dtype) {
  return guarded(__func__, [&] {
    api::require_buffer(sum, checked_size(dtype), "sum");
    checked_sum(accumulator, "accumulator").round(dtype, sum);
  });
}

cohort_result_t cohort_accumulator_allreduce(const cohort_accumulator_t *accumulators, void *sums, size_t count,
                                             cohort_dtype_t dtype, cohort_group_t group, cohort_request_t *request) {
  return enter(__func__, group, request, [&] {
    const size_t size = checked_size(dtype);
    const size_t bytes = api::bytes_of(count, sizeof *accumulators);
    api::require_buffer(accumulators, bytes, "accumulators");
    api::require_buffer(sums, count * size, "sums");
    if (api::overlap(accumulators, bytes, sums, count * size))
      fail(COHORT_ERR_ARGUMENT, "accumulators and sums overlap");
    for (size_t i = 0; i < count; ++i) checked_sum(&accumulators[i], "one of the accumulators");
    return exact::ExactCall{.kind = reduce::accumulator_kind,
                            .terms = {},
                            .accumulators = {accumulators, count},
                            .results = sums,
                            .dtype = dtype};
  });
}
