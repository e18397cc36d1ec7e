#include "progress/waiting.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "progress/wait.hpp"

namespace cohort::progress {
namespace {

// About 10 microseconds.
constexpr unsigned core_polls = 256;
// After the spin, yielding only this often keeps most of the time in polls, where the wait's end is seen at once.
constexpr unsigned polls_per_yield = 32;
// Where ranks share cores, the MPI yields in its probes too, and each yield costs a turn of all the other ranks.
constexpr unsigned oversubscribed_polls_per_look = 8;

size_t first_ended(std::span<Request *const> requests) {
  const auto has_ended = [](const Request *request) { return request != nullptr && !request->is_pending(); };
  return static_cast<size_t>(std::ranges::find_if(requests, has_ended) - requests.begin());
}

void time(std::span<Request *const> requests) {
  for (Request *request : requests) {
    if (request != nullptr && request->is_pending()) request->engine->time(*request);
  }
}

// Shows the wait in its thread's state, for its scope.
class Waiting {
 public:
  Waiting(ThreadState &thread, std::span<Request *const> requests, Wait::Manner manner)
      : thread_(thread),
        wait_{requests, manner, manner == Wait::polling ? thread.waits : ++thread.waits},
        outer_(std::exchange(thread.wait, &wait_)) {}
  Waiting(const Waiting &) = delete;
  ~Waiting() { thread_.wait = outer_; }

 private:
  ThreadState &thread_;
  Wait wait_;
  const Wait *outer_;
};

}  // namespace

bool Backoff::pause() noexcept {
  ++polls_;
  if (!spun_ && patience() != 0 && (polls_ < core_polls || polls_ % polls_per_yield != 0)) return false;
  ThreadState *thread = ThreadState::current_if_any();
  if (thread != nullptr && (patience() != 0 || polls_ % oversubscribed_polls_per_look == 0)) {
    thread->poll_links();
    thread->serve_idle_groups();
  }
  sched_yield();
  return true;
}

void wait_for(Request &request, Backoff backoff) noexcept {
  if (!request.is_pending()) return keep_moving();
  ThreadState &thread = request.engine->thread();
  Request *const awaited = &request;
  const Waiting waiting(thread, {&awaited, 1}, Wait::for_one);
  thread.keep_moving();
  for (bool has_rested = false; request.is_pending();) {
    thread.advance_requests();
    if (has_rested && request.is_pending()) request.engine->time(request);
    has_rested = request.is_pending() && backoff.pause();
  }
}

size_t wait_for_any(std::span<Request *const> requests) noexcept {
  if (std::ranges::all_of(requests, [](const Request *request) { return request == nullptr; })) return requests.size();
  // Without one, the requests are another thread's and have ended.
  ThreadState *thread = ThreadState::current_if_any();
  if (thread == nullptr) return first_ended(requests);
  const Waiting waiting(*thread, requests, Wait::for_any);
  Backoff backoff;
  for (bool has_rested = false;; has_rested = backoff.pause()) {
    thread->advance_requests();
    if (has_rested) time(requests);
    if (const size_t ended = first_ended(requests); ended != requests.size()) return ended;
  }
}

size_t poll(std::span<Request *const> requests) noexcept {
  ThreadState *thread = ThreadState::current_if_any();
  if (thread == nullptr) return first_ended(requests);
  const Waiting waiting(*thread, requests, Wait::polling);
  thread->keep_moving();
  if (const size_t ended = first_ended(requests); ended != requests.size()) return ended;
  // The program may be computing between its polls, so each one keeps MPI moving. Only an oversubscribed one yields.
  thread->poll_links();
  time(requests);
  if (patience() == 0) sched_yield();
  return first_ended(requests);
}

void pause_between_polls(Engine &engine) noexcept {
  if (!engine.has_requests()) engine.poll_links();
  engine.thread().poll_links();
  if (patience() == 0) sched_yield();
}

void run_blocking(Engine &engine, Engine::Kind kind, Task task, Backoff backoff) {
  Request request;
  request.task = std::move(task);
  run_blocking(engine, kind, request, backoff);
}

void run_blocking(Engine &engine, Engine::Kind kind, Request &request, Backoff backoff) {
  engine.submit(request, kind);
  wait_for(request, backoff);
  request.raise_failure();
}

}  // namespace cohort::progress
