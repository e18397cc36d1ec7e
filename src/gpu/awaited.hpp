// What the program is waiting for. Until those requests have ended it can make no other call, and so launch no work of
// NCCL's, which lets their messages give MPI device memory.
#pragma once

#include <algorithm>
#include <span>

#include "progress/request.hpp"

namespace cohort::gpu {

// Lasts as long as a call that returns only when all of the requests have ended. Some may be NULL.
class AwaitedRequests {
 public:
  explicit AwaitedRequests(std::span<progress::Request *const> requests) noexcept { awaited_ = requests; }
  ~AwaitedRequests() { awaited_ = {}; }
  AwaitedRequests(const AwaitedRequests &) = delete;

  // Whether this thread is waiting for a message of the engine's. `owner` is as in its transfer. That is the program's
  // request only for a call by itself, so a part of a batch, a plan or an exchange counts only if all requests do.
  static bool cover(const progress::Engine &engine, const void *owner) {
    const auto is_owner = [&](const progress::Request *request) {
      return dynamic_cast<const void *>(request) == owner;
    };
    return (owner != nullptr && std::ranges::any_of(awaited_, is_owner)) || are_all_of(engine);
  }

 private:
  static bool are_all_of(const progress::Engine &engine) {
    const auto one = std::ranges::find_if(
        awaited_, [&](const progress::Request *request) { return request != nullptr && request->engine == &engine; });
    if (one == awaited_.end()) return false;
    const std::shared_ptr<void> &open = (*one)->open_requests;
    const auto is_open = [&](const progress::Request *request) {
      return request != nullptr && request->open_requests == open;
    };
    // The engine has the remaining share.
    return std::ranges::count_if(awaited_, is_open) + 1 == open.use_count();
  }

  static inline constinit thread_local std::span<progress::Request *const> awaited_;
};

}  // namespace cohort::gpu
