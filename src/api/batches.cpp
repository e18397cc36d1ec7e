// The entry points of batches and plans.
#include "api/timer.hpp"
#include "batch/plan.hpp"

namespace {

using namespace cohort;

// A broken group's batch is ended too.
group::Group &given(cohort_group_t handle) {
  if (!group::existing(handle).is_recording()) handle->engine().require_unbroken();
  return *handle;
}

}  // namespace

cohort_result_t cohort_batch_begin(cohort_group_t group) {
  return guarded(__func__, [&] { batch::Recorder::of(group::usable(group)).open(); });
}

int cohort_batch_is_open(cohort_group_t group) {
  return group != nullptr && group::Group::is_live(group) && group->is_recording() ? 1 : 0;
}

cohort_result_t cohort_batch_end(cohort_group_t group, cohort_request_t *request) {
  if (request != nullptr) *request = nullptr;
  return guarded(__func__, [&] {
    group::Group &recording = given(group);
    api::Timer timer("batch", group, batch::Recorder::open_batch(recording));
    batch::end_batch(recording, request);
    timer.stop(request);
  });
}

cohort_result_t cohort_batch_end_plan(cohort_group_t group, cohort_plan_t *plan) {
  if (plan != nullptr) *plan = nullptr;
  return guarded(__func__, [&] {
    api::Timer timer("batch_end_plan", &given(group), api::Synchronizing());
    std::unique_ptr<batch::Plan> made = batch::end_batch_as_plan(*group, plan == nullptr ? "plan is NULL" : nullptr);
    required(plan, "plan") = made.release();
    timer.stop();
  });
}

cohort_result_t cohort_plan_start(cohort_plan_t plan, cohort_request_t *request) {
  if (request != nullptr) *request = nullptr;
  return guarded(__func__, [&] {
    batch::Plan::refuse_if_stale(plan);
    batch::Plan &started = required(plan, "plan");
    api::Timer timer("plan", started.group(), &started.batch());
    started.start(request);
    timer.stop(request);
  });
}

cohort_result_t cohort_plan_destroy(cohort_plan_t *plan) {
  return guarded(__func__, [&] {
    cohort_plan_t &handle = required(plan, "plan");
    batch::Plan::refuse_if_stale(handle);
    if (handle != nullptr && handle->is_pending()) fail(COHORT_ERR_STATE, "the plan is pending; wait for it first");
    delete std::exchange(handle, nullptr);
  });
}
