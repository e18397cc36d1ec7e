// What the drop-in keeps for one of the program's communicators: its group, and which calls that takes.
#pragma once

#include <mpi.h>

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "cohort.h"
#include "support/collective_traits.hpp"

namespace cohort::pmpi {

// MPI lets one thread at a time make collective calls on a communicator, so nothing here is locked.
class Communicator {
 public:
  explicit Communicator(MPI_Comm handle);  // an intracommunicator; local
  Communicator(const Communicator &) = delete;
  ~Communicator();

  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_rank(int rank) const { return rank >= 0 && rank < size_; }
  cohort_group_t group() const { return group_; }

  // Whether the group runs this call, or the MPI. All ranks ask, with equal arguments, and get the same answer:
  // `bytes` is one block, the mean block of a v form, or 0 where the ranks don't all know that. May make the group.
  bool takes(cohort_collective_t collective, size_t bytes) {
    const Decision decision = decisions_[collective - 1][size_class(bytes)];
    return decision == Decision::take || (decision == Decision::unknown && decide(collective, bytes));
  }

  // Memory for the counts and offsets of one of a v form's two buffers, numbered 0 and 1. It exists once there is a
  // group.
  std::span<size_t> layout(size_t side) {
    return std::span(layouts_).subspan(side * layouts_.size() / 2, layouts_.size() / 2);
  }

 private:
  enum class Decision : uint8_t { unknown, take, pass_on };
  static constexpr size_t size_classes = 65;
  static size_t size_class(size_t bytes) { return static_cast<size_t>(std::bit_width(bytes)); }

  bool decide(cohort_collective_t collective, size_t bytes);
  void try_to_make_group();
  bool count_group_in();

  MPI_Comm handle_;
  int rank_ = 0;
  int size_ = 0;
  cohort_group_t group_ = nullptr;
  uint64_t use_ = 0;           // how much the communicator has been used, counted in small calls
  uint64_t next_attempt_ = 0;  // the use at which to try for a group
  std::vector<size_t> layouts_;
  std::array<std::array<Decision, size_classes>, last_collective> decisions_{};
};

}  // namespace cohort::pmpi
