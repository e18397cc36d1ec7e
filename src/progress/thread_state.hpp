// What a thread keeps moving: the groups that it has used last, and among them those with requests.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <functional>
#include <mutex>

#include "support/intrusive_list.hpp"
#include "support/ticks.hpp"

namespace cohort::progress {

class Engine;
struct Wait;

// One instruction, where a thread_local in a shared library takes a call.
inline uintptr_t this_thread_key() {
#if defined(__x86_64__) || defined(__aarch64__)
  return reinterpret_cast<uintptr_t>(__builtin_thread_pointer());
#else
  return static_cast<uintptr_t>(pthread_self());
#endif
}

// It is never destroyed. A later thread that gets the same key takes it over.
class ThreadState {
 public:
  // An engine's place in one of the two lists.
  struct Entry : ListNode {
    Engine *engine;
  };

  static ThreadState &current();
  // NULL if the thread has never used a group.
  static ThreadState *current_if_any() noexcept;
  explicit ThreadState(uintptr_t key) : key_(key) {}

  bool is_current() const { return key_ == this_thread_key(); }

  // Any thread may call these two.
  void add(Entry &engine);
  void remove(Entry &engine) noexcept;
  // The rest is for the thread itself.
  void add_busy(Entry &engine) noexcept { busy_.push_back(engine); }

  bool has_requests() const { return !busy_.is_empty(); }
  void advance_requests() noexcept;
  // For a wait that has outlasted its spin: lets the links of all busy groups look around, which keeps the MPI moving.
  void poll_links() noexcept;
  // Calls `visit` for up to `most` of its groups, which take turns. Meanwhile none can change threads or end.
  void visit_groups(size_t most, const std::function<void(Engine &)> &visit);
  // Makes room for the senders of groups that have nothing pending.
  void serve_idle_groups() noexcept;

  // Every call that may block does this, however soon it ends. Otherwise a rank that always arrives last would
  // never move its requests, or the program's own MPI requests.
  void keep_moving(uint64_t now = ticks()) noexcept {
    if (now - last_turn_ > ticks_in(microseconds_between_turns)) [[unlikely]]
      take_turn();
    if (!busy_.is_empty()) advance_requests();
  }

  // Work of the process that is no group's, which is polled at each turn. NULL for none.
  static void set_background_work(void (*poll)() noexcept);

  // Bounds the time of a wait's pause in a program with thousands of groups.
  static constexpr size_t most_served_at_once = 32;

  const Wait *wait = nullptr;  // that it is in
  uint64_t waits = 0;

 private:
  static constexpr uint64_t microseconds_between_turns = 50;

  void take_turn() noexcept;

  const uintptr_t key_;
  uint64_t last_turn_ = 0;
  IntrusiveList<Entry> busy_;
  std::mutex mutex_;  // for engines_, since a group changes threads without notice
  IntrusiveList<Entry> engines_;
  size_t engine_count_ = 0;
};

}  // namespace cohort::progress
