// Work that never blocks: a coroutine that its owner polls.
#pragma once

#include <coroutine>
#include <exception>
#include <utility>

#include "support/pool.hpp"

namespace cohort::progress {

// Runs only inside advance(). Within it, `co_await until(condition)` and `co_await other_task` give control back for as
// long as they would wait. Destroying a task unwinds it where it stands.
//
// What a task takes by reference must outlive it. So a task is never a lambda with captures, which live in the closure
// and not in the coroutine's frame.
class [[nodiscard]] Task {
 public:
  struct promise_type : pool::Pooled {
    bool (*is_ready)(void *awaited) = nullptr;
    void *awaited = nullptr;
    std::exception_ptr error;

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { error = std::current_exception(); }
  };

  // An exception from the condition comes out of the co_await.
  template <class Condition>
  class Awaiter {
   public:
    explicit Awaiter(Condition condition) : condition_(std::move(condition)) {}
    bool await_ready() { return condition_(); }
    void await_suspend(std::coroutine_handle<promise_type> waiter) {
      waiter.promise().is_ready = &poll;
      waiter.promise().awaited = this;
    }
    void await_resume() {
      if (error_) std::rethrow_exception(error_);
    }

   private:
    static bool poll(void *awaited) {
      auto &self = *static_cast<Awaiter *>(awaited);
      try {
        return self.condition_();
      } catch (...) {
        self.error_ = std::current_exception();
        return true;
      }
    }

    Condition condition_;
    std::exception_ptr error_;
  };

  Task() = default;  // already done
  Task(Task &&other) noexcept : coroutine_(std::exchange(other.coroutine_, nullptr)) {}
  Task &operator=(Task other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~Task() {
    if (coroutine_) coroutine_.destroy();
  }

  // Does what can be done now, and says whether that was all. Throws what the task throws.
  bool advance() {
    if (!coroutine_ || coroutine_.done()) return true;
    promise_type &promise = coroutine_.promise();
    if (promise.is_ready != nullptr && !promise.is_ready(promise.awaited)) return false;
    coroutine_.resume();
    if (promise.error) std::rethrow_exception(promise.error);
    return coroutine_.done();
  }

  auto operator co_await() {
    return Awaiter([this] { return advance(); });
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> coroutine) : coroutine_(coroutine) {}

  std::coroutine_handle<promise_type> coroutine_;
};

template <class Condition>
Task::Awaiter<Condition> until(Condition condition) {
  return Task::Awaiter<Condition>(std::move(condition));
}

// Gives control back once.
inline auto next_poll() {
  return until([is_later = false]() mutable { return std::exchange(is_later, true); });
}

}  // namespace cohort::progress
