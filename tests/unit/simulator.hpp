// Runs all ranks' schedules in one thread, with unbuffered sends. Both ways to do so throw std::runtime_error at the
// first fault, and say what it was.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collectives/schedule/schedule.hpp"
#include "simulated_call.hpp"

namespace cohort::simulation {

// Moves no data, so any size will do. Finds deadlocks, unequal sizes of a message, accesses out of range or to a buffer
// with a transfer in flight, and scratch or peers beyond their bounds.
void check_structure(const Call &call);

// Finds those too, and checks every result, with an arithmetic that shows the order and association of its operands.
void check_results(const Call &call);

// What follows is shared by the two.

size_t address_of(const Layout &layout, schedule::Place place);

// The checks that need only one rank's schedule.
void inspect(const Layout &layout, const schedule::Schedule &schedule);

// A transfer finishes only when it has met its other end.
class Network {
 public:
  struct Transfer {
    int peer;
    bool is_send;
    size_t bytes;
    std::byte *data;  // NULL to move none
  };

  explicit Network(int size) : unmatched_(size) {}

  void start(int rank, const Transfer &transfer);
  bool is_idle(int rank) const { return unmatched_[rank].empty(); }

  // advance(rank) issues an idle rank's steps up to its next wait, and returns false once it has none left.
  template <class Advance>
  void run(Advance advance) {
    for (bool moved = true; moved;) {
      moved = false;
      for (int rank = 0; rank < static_cast<int>(unmatched_.size()); ++rank) {
        while (is_idle(rank) && advance(rank)) moved = true;
      }
    }
    require_all_idle();
  }

 private:
  void require_all_idle() const;

  std::vector<std::vector<Transfer>> unmatched_;
};

}  // namespace cohort::simulation
