// The entry points that complete requests.
#include <memory>
#include <utility>

#include "messages/send_recv.hpp"
#include "progress/waiting.hpp"

namespace {

using namespace cohort;

// Frees a finished request, and throws its failure.
void retire(cohort_request_t &handle) {
  std::unique_ptr<progress::Request>(std::exchange(handle, nullptr))->raise_failure();
}

void complete(cohort_request_t &handle) {
  if (handle == nullptr) return;
  progress::wait_for(*handle);
  retire(handle);
}

}  // namespace

cohort_result_t cohort_wait(cohort_request_t *request) {
  return guarded(__func__, [&] {
    cohort_request_t &handle = required(request, "request");
    progress::Engine::advance_all();
    complete(handle);
  });
}

cohort_result_t cohort_wait_all(cohort_request_t *requests, size_t count) {
  return guarded(__func__, [&] {
    if (count != 0) required(requests, "requests");
    progress::Engine::advance_all();
    // All are finished whatever happens. The first failure is reported, unless a later one broke a group.
    std::optional<Error> failure;
    size_t failed = 0;
    for (size_t i = 0; i < count; ++i) {
      try {
        complete(requests[i]);
      } catch (const Error &error) {
        if (failure && (breaks_group(failure->result()) || !breaks_group(error.result()))) continue;
        failure = error;
        failed = i;
      }
    }
    if (failure) fail(failure->result(), "request ", failed, ": ", failure->what());
  });
}

cohort_result_t cohort_test(cohort_request_t *request, int *done) {
  return guarded(__func__, [&] {
    cohort_request_t &handle = required(request, "request");
    int &answer = required(done, "done");
    if (handle == nullptr) progress::Engine::advance_all();
    answer = static_cast<int>(handle == nullptr || progress::poll(*handle));
    if (answer != 0 && handle != nullptr) retire(handle);
  });
}

cohort_result_t cohort_cancel(cohort_request_t *request) {
  return guarded(__func__, [&] {
    cohort_request_t &handle = required(request, "request");
    if (handle != nullptr) messages::cancel_receive(*handle);
    complete(handle);
  });
}
