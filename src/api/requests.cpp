// The entry points that complete requests.
#include <algorithm>
#include <memory>
#include <utility>

#include "api/timer.hpp"
#include "gpu/awaited.hpp"
#include "progress/waiting.hpp"

namespace {

using namespace cohort;

// Only the thread that has started a request advances it, so another would wait for ever.
std::span<cohort_request_t> checked(cohort_request_t *requests, size_t count, const char *name) {
  if (count != 0) required(requests, name);
  const std::span all(requests, count);
  for (cohort_request_t request : all) {
    progress::Request::refuse_if_stale(request);
    if (request != nullptr && request->is_pending() && !request->engine->thread().is_current()) {
      fail(COHORT_ERR_STATE, "another thread has started the request, and only that one can finish it");
    }
  }
  return all;
}

// Frees a finished request, and throws its failure.
void retire(cohort_request_t &handle) {
  std::unique_ptr<progress::Request>(std::exchange(handle, nullptr))->raise_failure();
}

void complete(cohort_request_t &handle) {
  if (handle == nullptr) return progress::keep_moving();
  const api::WaitTimer timer;
  const gpu::AwaitedRequests awaited({&handle, 1});
  progress::wait_for(*handle);
  timer.stop(handle);
  retire(handle);
}

void test_any(std::span<cohort_request_t> requests, size_t &index, int &done) {
  const api::WaitTimer timer;
  const size_t ended = progress::poll(requests);
  timer.stop(requests, ended);
  const auto is_null = [](cohort_request_t request) { return request == nullptr; };
  done = static_cast<int>(ended != requests.size() || std::ranges::all_of(requests, is_null));
  if (ended != requests.size()) retire(requests[index = ended]);
}

}  // namespace

cohort_result_t cohort_wait(cohort_request_t *request) {
  return guarded(__func__, [&] { complete(checked(request, 1, "request")[0]); });
}

cohort_result_t cohort_wait_all(cohort_request_t *requests, size_t count) {
  return guarded(__func__, [&] {
    const std::span all = checked(requests, count, "requests");
    const gpu::AwaitedRequests awaited(all);
    progress::keep_moving();
    for (cohort_request_t request : all) {
      const api::WaitTimer timer;
      if (request != nullptr && request->is_pending()) progress::wait_for(*request);
      timer.stop(request);
    }
    // All are finished whatever happens. The first failure is reported, unless a later one broke a group.
    std::optional<Error> failure;
    size_t failed = 0;
    for (size_t i = 0; i < count; ++i) {
      cohort_request_t handle = std::exchange(requests[i], nullptr);
      // One that is listed twice has just been freed.
      if (handle == nullptr || !progress::Request::is_live(handle)) continue;
      const std::unique_ptr<progress::Request> request(handle);
      if (!request->failure) continue;
      if (failure && (breaks_group(failure->result()) || !breaks_group(request->failure->result()))) continue;
      failure = request->failure;
      failed = i;
    }
    if (failure) fail(failure->result(), "request ", failed, ": ", failure->what());
  });
}

cohort_result_t cohort_wait_any(cohort_request_t *requests, size_t count, size_t *index) {
  return guarded(__func__, [&] {
    size_t &which = required(index, "index") = COHORT_NO_INDEX;
    const api::WaitTimer timer;
    const size_t ended = progress::wait_for_any(checked(requests, count, "requests"));
    progress::keep_moving();
    timer.stop({requests, count}, ended);
    if (ended != count) retire(requests[which = ended]);
  });
}

cohort_result_t cohort_test(cohort_request_t *request, int *done) {
  return guarded(__func__, [&] {
    required(request, "request");
    int &answer = required(done, "done") = 0;
    size_t index = 0;
    test_any(checked(request, 1, "request"), index, answer);
  });
}

cohort_result_t cohort_test_any(cohort_request_t *requests, size_t count, size_t *index, int *done) {
  return guarded(__func__, [&] {
    size_t &which = required(index, "index") = COHORT_NO_INDEX;
    int &answer = required(done, "done") = 0;
    test_any(checked(requests, count, "requests"), which, answer);
  });
}

cohort_result_t cohort_cancel(cohort_request_t *request) {
  return guarded(__func__, [&] {
    cohort_request_t &handle = checked(request, 1, "request")[0];
    if (handle != nullptr && !handle->cancel())
      fail(COHORT_ERR_ARGUMENT, "only a receive can be cancelled; wait for this request");
    complete(handle);
  });
}
