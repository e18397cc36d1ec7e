// What one rank notes of a group's collectives. Its size is fixed when it is made.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "collectives/call.hpp"

namespace cohort::profile {

// Nanoseconds since 1970, from a clock that never jumps.
int64_t now();

// Row 0 holds batches and plans, and the others a cohort_collective_t each.
constexpr size_t row_count = last_collective + 1;
size_t row_of(const cohort_signature_t &signature);
const char *row_name(size_t row);

struct Event {
  int64_t start, duration;  // in nanoseconds
  uint64_t bytes;
  cohort_signature_t signature;
  std::array<char, 16> transport;  // ends in a zero
};

// All doubles, so that the ranks can add theirs in one reduction.
struct Totals {
  static constexpr size_t window_count = 512;

  std::array<double, row_count> calls{}, bytes{}, seconds{};
  // The time in synchronizing calls, which no rank leaves before all have come. Each window sums an equal number of
  // consecutive ones. The rank that spent the least time in a window arrived last.
  std::array<double, window_count> windows{};
};

class Counters {
 public:
  // It keeps the last `most_events` events.
  explicit Counters(size_t most_events)
      : most_events_(most_events), events_(std::make_unique_for_overwrite<Event[]>(most_events)) {}

  void note(const Event &event, bool is_synchronizing);

  const Totals &totals() const { return totals_; }
  // The transports that the row's calls used, such as "shm,mpi".
  const std::string &transports(size_t row) const { return transports_[row]; }
  uint64_t event_count() const { return event_count_; }
  // The events, oldest first. note() must not be called afterwards.
  std::span<Event> close_events();

 private:
  void add_to_window(double seconds);

  Totals totals_;
  std::array<std::string, row_count> transports_;
  uint64_t last_sequence_ = 0;
  uint64_t synchronizing_calls_ = 0;
  uint64_t window_length_ = 1;
  size_t most_events_;
  uint64_t event_count_ = 0;
  std::unique_ptr<Event[]> events_;  // a ring
};

}  // namespace cohort::profile
