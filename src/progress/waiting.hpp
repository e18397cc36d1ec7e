// How a thread waits: it advances all its requests, spins for a short while, then keeps MPI moving and shares the core.
#pragma once

#include <atomic>

#include <span>
#include "progress/engine.hpp"

namespace cohort::progress {

namespace detail {
// About 10 microseconds.
inline constinit std::atomic<unsigned> patience{512};
}  // namespace detail

// How many polls a transport may spend within a blocking call: none where ranks outnumber their cores.
inline unsigned patience() { return detail::patience.load(std::memory_order_relaxed); }

// From now on this process yields at once. A part of a crowded group is crowded too, though it can't tell.
inline void note_oversubscription() { detail::patience.store(0, std::memory_order_relaxed); }

class Backoff {
 public:
  // `spun` says that each poll is a spin of its own.
  explicit Backoff(bool spun = false) : spun_(spun) {}
  // Called after a poll that found the wait unfinished. Says whether the spin is over, so that it has rested.
  bool pause() noexcept;

 private:
  unsigned polls_ = 0;
  bool spun_;
};

// Of this thread.
inline void advance_requests() noexcept {
  if (ThreadState *thread = ThreadState::current_if_any()) thread->advance_requests();
}
inline void keep_moving() noexcept {
  if (ThreadState *thread = ThreadState::current_if_any()) thread->keep_moving();
}

template <class Condition>
void wait_until(Condition is_done) {
  for (Backoff backoff; !is_done();) {
    advance_requests();
    if (is_done()) return;
    backoff.pause();
  }
}

// These take requests of this thread. A wait may end by a group's timeout.
void wait_for(Request &request, Backoff backoff = Backoff()) noexcept;
// NULLs are passed over. They give the first that has ended, or else `requests.size()`. The second is one poll of a
// program that waits in a loop of its own.
size_t wait_for_any(std::span<Request *const> requests) noexcept;
size_t poll(std::span<Request *const> requests) noexcept;

// What such a poll does when it finds nothing, for a program that polls a group which may have no request.
void pause_between_polls(Engine &engine) noexcept;

// Runs a task to its end as one of the engine's requests, and throws its failure.
void run_blocking(Engine &engine, Engine::Kind kind, Task task, Backoff backoff = Backoff());
void run_blocking(Engine &engine, Engine::Kind kind, Request &request, Backoff backoff = Backoff());

}  // namespace cohort::progress
