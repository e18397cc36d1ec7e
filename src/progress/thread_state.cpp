#include "progress/thread_state.hpp"

#include <algorithm>
#include <atomic>
#include <map>

#include "progress/engine.hpp"

namespace cohort::progress {
namespace {

constinit thread_local ThreadState *own_state = nullptr;
constinit std::atomic<void (*)() noexcept> background_work{nullptr};

constinit std::mutex states_mutex;
constinit std::map<uintptr_t, ThreadState> *states = nullptr;

}  // namespace

ThreadState &ThreadState::current() {
  if (own_state == nullptr) [[unlikely]] {
    const std::lock_guard lock(states_mutex);
    if (states == nullptr) states = new std::map<uintptr_t, ThreadState>;
    own_state = &states->try_emplace(this_thread_key(), this_thread_key()).first->second;
  }
  return *own_state;
}

// A thread that has got an ended one's key owns that one's groups already, and so may never have called current().
ThreadState *ThreadState::current_if_any() noexcept {
  if (own_state == nullptr) [[unlikely]] {
    const std::lock_guard lock(states_mutex);
    if (states == nullptr) return nullptr;
    if (const auto found = states->find(this_thread_key()); found != states->end()) own_state = &found->second;
  }
  return own_state;
}

void ThreadState::set_background_work(void (*poll)() noexcept) { background_work = poll; }

void ThreadState::add(Entry &engine) {
  const std::lock_guard lock(mutex_);
  engines_.push_back(engine);
  ++engine_count_;
}

void ThreadState::remove(Entry &engine) noexcept {
  const std::lock_guard lock(mutex_);
  if (engine.is_linked()) --engine_count_;
  engine.unlink();
}

// An engine may leave the list during its own turn, and never during another's.
void ThreadState::advance_requests() noexcept {
  for (const Entry *entry = busy_.front(); entry != nullptr;)
    std::exchange(entry, busy_.after(*entry))->engine->advance();
}

void ThreadState::poll_links() noexcept {
  for (const Entry *entry = busy_.front(); entry != nullptr;)
    std::exchange(entry, busy_.after(*entry))->engine->poll_links();
}

void ThreadState::visit_groups(size_t most, const std::function<void(Engine &)> &visit) {
  const std::lock_guard lock(mutex_);
  for (size_t left = std::min(engine_count_, most); left != 0; --left) {
    Entry &entry = *engines_.pop_front();
    engines_.push_back(entry);
    visit(*entry.engine);
  }
}

void ThreadState::serve_idle_groups() noexcept {
  visit_groups(most_served_at_once, [](Engine &engine) { engine.serve_peers(); });
}

void ThreadState::take_turn() noexcept {
  poll_links();
  serve_idle_groups();
  if (busy_.is_empty()) {
    const std::lock_guard lock(mutex_);
    if (const Entry *entry = engines_.front()) entry->engine->give_mpi_a_turn();
  }
  if (const auto poll = background_work.load()) poll();
  last_turn_ = ticks();
}

}  // namespace cohort::progress
