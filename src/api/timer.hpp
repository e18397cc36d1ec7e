// Times the program's calls, for COHORT_REPORT and COHORT_TRACE. Without those, a timer is two tests of a pointer.
#pragma once

#include <optional>
#include <span>

#include "group/group.hpp"
#include "profile/event.hpp"
#include "support/timing.hpp"

namespace cohort::batch {
class Batch;
}  // namespace cohort::batch

namespace cohort::exchange {
struct Field;
}  // namespace cohort::exchange

namespace cohort::messages {
struct SendRecv;
}  // namespace cohort::messages

namespace cohort::api {

// Work that no rank can finish before all have started it.
struct Synchronizing {};
// An exact sum of so many bytes of terms.
struct ExactSum {
  size_t bytes;
};

// A call that fails is not counted.
class Timer {
 public:
  // `function` is a literal. `group` may be NULL. The work has been checked, and is what add() takes.
  template <class... Work>
  [[gnu::always_inline]] Timer(const char *function, group::Group *group, const Work &...work) {
    // Copies, so that the caller needn't keep the work in memory.
    if (group != nullptr && group->account() != nullptr) [[unlikely]]
      start(function, *group, Work(work)...);
  }

  // `request` is the call's argument.
  [[gnu::always_inline]] void stop(const cohort_request_t *request = nullptr) noexcept {
    if (state_) [[unlikely]]
      note(request != nullptr ? *request : nullptr);
  }

 private:
  struct State {
    group::Group *group;
    profile::Call call;
    std::optional<uint64_t>
        sequence;  // that the call will have if it is collective, where its work doesn't give its signature
    bool may_pack;
    int64_t start;
  };

  template <class... Work>
  [[gnu::cold, gnu::noinline]] void start(const char *function, group::Group &group, const Work &...work) noexcept {
    prepare(function, group);
    try {
      (add(work), ...);
    } catch (...) {  // The call will meet the same failure, or else is counted without its details.
    }
    start_clock();
  }
  void prepare(const char *function, group::Group &group) noexcept;
  void add(const collectives::Call &call);
  void add(const messages::SendRecv &message);
  void add(const exchange::Field &field);
  void add(batch::Batch *batch);
  void add(Synchronizing /*work*/);
  void add(ExactSum sum);
  void start_clock() noexcept;
  void note(const progress::Request *request) noexcept;

  std::optional<State> state_;
};

// Adds the time of a wait or a test to the call that has made the request.
class WaitTimer {
 public:
  WaitTimer() : start_(timing::is_on() ? start_clock() : 0) {}

  // Comes before the request is freed. It may be NULL.
  void stop(const progress::Request *request) const noexcept {
    if (start_ != 0) [[unlikely]]
      note(request);
  }
  // The time is that of the one which has ended, or else of the first.
  void stop(std::span<progress::Request *const> requests, size_t ended) const noexcept {
    if (start_ != 0) [[unlikely]]
      note(ended < requests.size() ? requests[ended] : first_of(requests));
  }

 private:
  static int64_t start_clock() noexcept;
  static const progress::Request *first_of(std::span<progress::Request *const> requests) noexcept;
  void note(const progress::Request *request) const noexcept;

  int64_t start_;
};

}  // namespace cohort::api
