// What the module's interfaces for groups, operators, requests, batches and plans call.
#include <algorithm>
#include <limits>

#include "fortran/entry.hpp"

namespace cohort::fortran {
namespace {

template <class Function>
cohort_result_t finishing(const cohort_request_t *requests, size_t count, Function function) {
  return result_of([&] {
    const deferred::Finishing finishing(requests, count);
    return finishing.after(function());
  });
}

// The context is the program's subroutine, whose count may be too narrow for all elements.
void combine(const void *left, void *right, size_t count, cohort_dtype_t dtype, void *context) {
  const auto subroutine = reinterpret_cast<void (*)(const void *, void *, const Integer *)>(context);
  const size_t element = cohort_dtype_size(dtype);
  for (size_t done = 0; done < count;) {
    const auto now = static_cast<Integer>(std::min<size_t>(count - done, std::numeric_limits<Integer>::max()));
    subroutine(static_cast<const char *>(left) + done * element, static_cast<char *>(right) + done * element, &now);
    done += static_cast<size_t>(now);
  }
}

}  // namespace

COHORT_ENTRY(finalize)() { return cohort_finalize(); }
COHORT_ENTRY(rank)(cohort_group_t group) { return cohort_rank(group); }
COHORT_ENTRY(size)(cohort_group_t group) { return cohort_size(group); }
COHORT_ENTRY(group_abort)(cohort_group_t group) { return cohort_group_abort(group); }
COHORT_ENTRY(group_set_stream)(cohort_group_t group, void *stream) { return cohort_group_set_stream(group, stream); }
COHORT_ENTRY(group_queue_exact_sums)(cohort_group_t group, Integer queues) {
  return cohort_group_queue_exact_sums(group, queues != 0 ? 1 : 0);
}
COHORT_ENTRY(group_synchronize)(cohort_group_t group) { return cohort_group_synchronize(group); }

COHORT_ENTRY(group_destroy)(cohort_group_t *group) {
  return result_of([&] { return deferred::group_destroy(group); });
}

COHORT_ENTRY(group_split)
(cohort_group_t parent, Integer color, Integer key, const cohort_options_t *options, cohort_group_t *group) {
  return enter("group_split", parent, nullptr, [&](ArrayCall &call) {
    constexpr int bad_color = COHORT_NO_COLOR - 1;
    const int own_color = call.narrow(color);
    const int own_key = call.narrow(key);
    call.run(1, [&](int is_sound) {
      return cohort_group_split(parent, is_sound != 0 ? own_color : bad_color, own_key, options, group);
    });
  });
}

COHORT_ENTRY(op_create)(void (*subroutine)(), int commutes, Integer *op) {
  cohort_op_t made = 0;
  const cohort_result_t result = cohort_op_create(combine, reinterpret_cast<void *>(subroutine), commutes, &made);
  *op = made;
  return result;
}

COHORT_ENTRY(op_destroy)(Integer *op) {
  return enter("op_destroy", nullptr, nullptr, [&](ArrayCall &call) {
    cohort_op_t handle = call.narrow(*op);
    call.run(1, [&](int is_sound) { return is_sound != 0 ? cohort_op_destroy(&handle) : COHORT_SUCCESS; });
    *op = handle;
  });
}

COHORT_ENTRY(wait)(cohort_request_t *request) {
  return finishing(request, 1, [&] { return cohort_wait(request); });
}

COHORT_ENTRY(test)(cohort_request_t *request, int *done) {
  return finishing(request, 1, [&] { return cohort_test(request, done); });
}

COHORT_ENTRY(cancel)(cohort_request_t *request) {
  return finishing(request, 1, [&] { return cohort_cancel(request); });
}

COHORT_ENTRY(wait_all)(cohort_request_t *requests, size_t count) {
  return finishing(requests, count, [&] { return cohort_wait_all(requests, count); });
}

COHORT_ENTRY(wait_any)(cohort_request_t *requests, size_t count, size_t *index) {
  return finishing(requests, count, [&] { return cohort_wait_any(requests, count, index); });
}

COHORT_ENTRY(test_any)(cohort_request_t *requests, size_t count, size_t *index, int *done) {
  return finishing(requests, count, [&] { return cohort_test_any(requests, count, index, done); });
}

COHORT_ENTRY(batch_begin)(cohort_group_t group) {
  return result_of([&] { return deferred::batch_begin(group); });
}

COHORT_ENTRY(batch_end)(cohort_group_t group, cohort_request_t *request) {
  return result_of([&] { return deferred::batch_end(group, request); });
}

COHORT_ENTRY(batch_end_plan)(cohort_group_t group, cohort_plan_t *plan) {
  return result_of([&] { return deferred::batch_end_plan(group, plan); });
}

COHORT_ENTRY(plan_start)(cohort_plan_t plan, cohort_request_t *request) {
  return result_of([&] { return deferred::plan_start(plan, request); });
}

COHORT_ENTRY(plan_destroy)(cohort_plan_t *plan) {
  return result_of([&] { return deferred::plan_destroy(plan); });
}

}  // namespace cohort::fortran
