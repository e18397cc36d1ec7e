// The drop-in's groups. Communicators with the same ranks in the same order share one, since a correct program makes
// its blocking calls on them in one order. Under MPI_THREAD_MULTIPLE it needn't, so there a group serves one at a time.
#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "pmpi/summary.hpp"
#include "support/collective_traits.hpp"
#include "support/drop_in.h"

namespace cohort::pmpi {

// A group that can't be made for this reason only costs speed.
constexpr bool is_shortage(cohort_result_t result) {
  return result == COHORT_ERR_MEMORY || result == COHORT_ERR_TRANSPORT;
}

class SharedGroup {
 public:
  struct Outcome {
    SharedGroup *group;  // which the caller must release; NULL unless the way is Way::taken
    Way way;
    cohort_result_t result = COHORT_SUCCESS;  // of making a group
  };

  // Collective over an intracommunicator within the world that the program has not yet seen, with the same outcome on
  // all ranks. `may_have_idup` says that this process may have an MPI_Comm_idup pending. `twin` is a group that all
  // know to have the same members, or NULL.
  static Outcome acquire(MPI_Comm comm, const SharedGroup *twin, bool may_have_idup);
  // These two call no MPI, since MPICH holds its lock in an attribute's callback. A group that nobody uses waits for
  // another communicator, until a later `acquire` destroys it.
  void share() noexcept;
  void release() noexcept;
  // For the end of MPI. The objects remain, to be released.
  static void destroy_all() noexcept;

  cohort_group_t handle() const { return handle_; }
  // No later communicator gets it.
  void note_breakage() { is_broken_ = true; }

  // For a communicator that has just acquired it. The first has 0.
  uint32_t next_context() { return contexts_++; }
  bool has_context(uint32_t context) const { return context == context_; }
  void use_context(uint32_t context) {
    if (context != context_) [[unlikely]]
      cohort_drop_in_set_context(handle_, context_ = context);
  }

  // All ranks ask, with equal arguments, and get the same answer: `bytes` is one block, the mean block of a v form
  // rounded up, or 0 where the ranks don't all know that.
  Way way_of(cohort_collective_t collective, size_t bytes) {
    Way &way = ways_[collective - 1][static_cast<size_t>(std::bit_width(bytes))];
    if (way == Way::undecided) [[unlikely]]
      way = decide(collective, bytes);
    return way;
  }

  // Memory for the counts and offsets of one of a v form's two buffers, numbered 0 and 1.
  std::span<size_t> layout(size_t side) {
    return std::span(layouts_).subspan(side * layouts_.size() / 2, layouts_.size() / 2);
  }

 private:
  friend class GroupPool;
  static constexpr size_t size_classes = 65;

  Way decide(cohort_collective_t collective, size_t bytes) const;

  cohort_group_t handle_ = nullptr;
  uint32_t context_ = 0;
  uint32_t contexts_ = 0;
  std::array<std::array<Way, size_classes>, last_collective> ways_{};
  std::vector<size_t> layouts_;
  std::atomic<bool> is_broken_ = false;

  // The pool's.
  uint64_t members_ = 0;  // a digest of their ranks in the world
  uint64_t ticket_ = 0;   // a digest that tells it from all other groups, alike on its ranks
  int rank_ = 0;
  int size_ = 0;
  int users_ = 0;
  uint64_t last_release_ = 0;
};

}  // namespace cohort::pmpi
