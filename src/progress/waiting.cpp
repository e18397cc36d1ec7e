#include "progress/waiting.hpp"

#include <sched.h>

namespace cohort::progress {
namespace {

// About 10 microseconds.
constexpr unsigned core_polls = 256;
// After the spin, yielding only this often keeps most of the time in polls, where the wait's end is seen at once.
constexpr unsigned polls_per_yield = 32;
// Where ranks share cores, the MPI yields in its probes too, and each yield costs a turn of all the other ranks.
constexpr unsigned oversubscribed_polls_per_look = 8;

}  // namespace

bool Backoff::pause() noexcept {
  ++polls_;
  if (!spun_ && patience() != 0 && (polls_ < core_polls || polls_ % polls_per_yield != 0)) return false;
  if (patience() != 0 || polls_ % oversubscribed_polls_per_look == 0) Engine::poll_all_links();
  sched_yield();
  return true;
}

void wait_for(Request &request, Backoff backoff) noexcept {
  for (bool has_rested = false; request.is_pending();) {
    Engine::advance_all();
    if (has_rested && request.is_pending()) request.engine->time(request);
    has_rested = request.is_pending() && backoff.pause();
  }
}

bool poll(Request &request) noexcept {
  Engine::advance_all();
  if (!request.is_pending()) return true;
  // The program may be computing between its polls, so each one keeps MPI moving, and only a crowded one yields.
  Engine::poll_all_links();
  if (request.is_pending()) request.engine->time(request);
  if (patience() == 0) sched_yield();
  return !request.is_pending();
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
