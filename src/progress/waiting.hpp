// How a thread waits: it advances all its requests, spins for a short while, then keeps MPI moving and shares the core.
#pragma once

#include <atomic>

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

template <class Condition>
void wait_until(Condition is_done) {
  for (Backoff backoff; !is_done();) {
    Engine::advance_all();
    if (is_done()) return;
    backoff.pause();
  }
}

// Until the request has ended, be it by its group's timeout.
void wait_for(Request &request, Backoff backoff = Backoff()) noexcept;

// One poll of a program that waits in a loop of its own. Says whether the request has ended.
bool poll(Request &request) noexcept;

// Runs a task to its end as one of the engine's requests, and throws its failure.
void run_blocking(Engine &engine, Engine::Kind kind, Task task, Backoff backoff = Backoff());
void run_blocking(Engine &engine, Engine::Kind kind, Request &request, Backoff backoff = Backoff());

}  // namespace cohort::progress
