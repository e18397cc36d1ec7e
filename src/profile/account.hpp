// What one rank counts of a group. It outlives the group, and later groups of the same name and members add to it.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <unordered_map>

#include "profile/summary.hpp"

namespace cohort::profile {

// What the accounts of a process have in common.
struct Process {
  std::atomic<int64_t> waiting{0};  // nanoseconds in Cohort, apart from packing
  std::atomic<int64_t> room_for_events{int64_t{1} << 19};
};

// A group, as one of its ranks knows it.
struct Identity {
  Key key, family;  // empty in the account for all groups that have none of their own
  std::string tag;
  bool has_inherited_tag = false;
  Members members;
  int rank = 0, world_rank = 0;
};

// `name` is a digest of the group's name on which its ranks have agreed, and `job` one of its job.
Identity identity_of(std::span<const int> world_ranks, int rank, uint64_t name, uint64_t job);

// Any thread may add to it. Where memory runs out, that throws std::bad_alloc and loses some of the call.
class Account {
 public:
  // A call whose request is yet to be waited for.
  struct Ticket {
    Call call;
    int64_t start;
    uint64_t place;  // among the synchronizing calls
  };

  // It keeps the last `most_events` events.
  Account(Process &process, Identity identity, size_t most_events)
      : process_(process), identity_(std::move(identity)), most_events_(most_events) {}

  const Identity &identity() const { return identity_; }
  void note_new_group() noexcept;
  Ticket note_call(const Call &call, const Stay &stay);
  // A wait or a test.
  void note_wait(const Ticket &ticket, const Stay &stay, bool has_ended);

  // The rest is for the end, when nothing is noted any more.
  Summary summary() const;
  // Oldest first.
  std::span<const Event> sorted_events();
  uint64_t dropped_events() const { return event_count_ - events_.size(); }

 private:
  static constexpr size_t most_windows = 512;
  struct Counter {
    const char *name = nullptr;
    uint64_t calls = 0, bytes = 0;
    int64_t duration = 0, packing = 0;
    TransportList transports{};
  };
  struct Window {
    int64_t waiting = 0, overall = 0;
  };

  Counter &counter_of(const char *name);
  void add_time(Counter &counter, const Ticket &ticket, const Stay &stay);
  Window &window_of(uint64_t place);
  void keep(const Event &event);
  Waits waits() const;

  Process &process_;
  const Identity identity_;
  std::mutex mutex_;
  int64_t groups_ = 0;
  std::vector<Counter> counters_;

  uint64_t synchronizing_calls_ = 0;
  uint64_t window_length_ = 1;
  std::vector<Window> windows_;
  int64_t overall_mark_ = 0;  // the process's waiting up to here is in the windows
  int64_t other_waiting_ = 0;
  std::unordered_map<int, int64_t> waiting_for_;

  size_t most_events_;
  uint64_t event_count_ = 0;
  std::vector<Event> events_;  // a ring, once it is full
  size_t oldest_ = 0;
};

}  // namespace cohort::profile
