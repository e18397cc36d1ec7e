// The requests and plans of cohort.hpp. Programs include cohort.hpp.
#ifndef COHORT_REQUEST_HPP
#define COHORT_REQUEST_HPP

#include <exception>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "cohort_buffers.hpp"

namespace cohort {
inline namespace v1 {

// Work that has been started. Declare it after its buffers and its group: the destructor waits, and drops any error.
// While an exception unwinds the stack it first aborts the group, since the peers' calls may then never come.
class Request {
 public:
  Request() = default;
  Request(Request &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), group_(other.group_) {}
  Request &operator=(Request &&other) noexcept {
    Request taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(group_, taken.group_);
    return *this;
  }
  ~Request() {
    if (handle_ == nullptr) return;
    if (std::uncaught_exceptions() > exceptions_) cohort_group_abort(group_);
    cohort_wait(&handle_);
  }

  bool is_pending() const noexcept { return handle_ != nullptr; }
  void wait() { check(cohort_wait(&handle_)); }
  // False if the receive had already met its message, which has then arrived.
  bool cancel() {
    const cohort_result_t result = cohort_cancel(&handle_);
    if (result != COHORT_ERR_CANCELLED) check(result);
    return result == COHORT_ERR_CANCELLED;
  }
  bool test() {
    int done = 0;
    check(cohort_test(&handle_, &done));
    return done != 0;
  }

  // Finishes all of a contiguous range of requests, even if some fail, and then throws for the worst failure.
  template <class Range>
  static void wait_all(Range &&requests) {
    finish(std::data(requests), std::size(requests), cohort_wait_all);
  }
  // Finishes one of a contiguous range of requests, and returns its index; COHORT_NO_INDEX if none was pending.
  // If its work has failed, this throws, and that request is the one that is no longer pending.
  template <class Range>
  static size_t wait_any(Range &&requests) {
    size_t index = COHORT_NO_INDEX;
    finish(std::data(requests), std::size(requests), [&](auto... all) { return cohort_wait_any(all..., &index); });
    return index;
  }
  // The same, or nothing if some are pending and none has finished.
  template <class Range>
  static std::optional<size_t> test_any(Range &&requests) {
    int done = 0;
    size_t index = COHORT_NO_INDEX;
    finish(std::data(requests), std::size(requests),
           [&](auto... all) { return cohort_test_any(all..., &index, &done); });
    return done != 0 ? std::optional(index) : std::nullopt;
  }

 private:
  friend class Group;
  friend class Pattern;
  friend class Plan;
  static cohort_request_t *slot(Request *request, cohort_group_t group) {
    if (request == nullptr) return nullptr;
    request->wait();
    request->group_ = group;
    return &request->handle_;
  }
  template <class Function>
  static void finish(Request *requests, size_t count, Function function) {
    std::vector<cohort_request_t> handles(count);
    for (size_t i = 0; i < count; ++i) handles[i] = requests[i].handle_;
    const cohort_result_t result = function(handles.data(), count);
    for (size_t i = 0; i < count; ++i) requests[i].handle_ = handles[i];
    check(result);
  }

  cohort_request_t handle_ = nullptr;
  cohort_group_t group_ = nullptr;
  int exceptions_ = std::uncaught_exceptions();
};

class Plan {
 public:
  Plan() = default;
  Plan(Plan &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), group_(other.group_) {}
  Plan &operator=(Plan &&other) noexcept {
    Plan taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(group_, taken.group_);
    return *this;
  }
  ~Plan() {
    if (handle_ != nullptr) cohort_plan_destroy(&handle_);
  }

  void start(Request *request = nullptr) const { check(cohort_plan_start(handle_, Request::slot(request, group_))); }

 private:
  friend class Group;
  cohort_plan_t handle_ = nullptr;
  cohort_group_t group_ = nullptr;
};

}  // namespace v1
}  // namespace cohort

#endif
