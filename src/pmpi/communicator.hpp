// One of the program's communicators whose collectives Cohort may take.
#pragma once

#include <mpi.h>

#include <array>
#include <climits>
#include <cstdint>
#include <span>
#include <string>

#include "pmpi/shared_group.hpp"

namespace cohort::pmpi {

// The arguments of an allreduce that Cohort has taken as they were, and the same in its own terms.
struct KnownAllreduce {
  MPI_Datatype type{};
  MPI_Op op{};
  int count = INT_MIN;  // none
  uint32_t bytes = 0;
  cohort_dtype_t dtype = 0;
  cohort_op_t how = 0;
};

// MPI lets one thread at a time make collective calls on a communicator, so nothing here is locked.
class Communicator {
 public:
  // Takes over the caller's use of the group.
  Communicator(SharedGroup &group, uint32_t context)
      : group_(group), context_(context), rank_(cohort_rank(group.handle())), size_(cohort_size(group.handle())) {}
  Communicator(const Communicator &) = delete;
  ~Communicator() { group_.release(); }

  // The MPI doesn't say what handle a duplicate will have, so that comes with its first call.
  void set_handle(MPI_Comm handle) { handle_ = handle; }
  MPI_Comm handle() const { return handle_; }
  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_rank(int rank) const { return rank >= 0 && rank < size_; }

  SharedGroup &shared_group() const { return group_; }
  // For the collective that follows.
  cohort_group_t group() const {
    group_.use_context(context_);
    return group_.handle();
  }
  Way way_of(cohort_collective_t collective, size_t bytes) const { return group_.way_of(collective, bytes); }
  std::span<size_t> layout(size_t side) const { return group_.layout(side); }

  // The latest with about this count. A solver takes turns among a few.
  KnownAllreduce &known_allreduce(int count) { return allreduces_[static_cast<unsigned>(count) % allreduces_.size()]; }
  bool had_the_last_call() const { return group_.has_context(context_); }

  // The same on all ranks, in whatever order they start MPI_Comm_idup on different communicators.
  uint32_t context_for_duplicate();

  // Fails a call that the other ranks may be running. `text` is in MPI's terms.
  [[noreturn]] void refuse(int error_class, std::string text) const;
  // For a call that MPI forbids, but whose meaning is plain: refuses it only under COHORT_CHECK.
  void tolerate(int error_class, std::string text) const;

 private:
  SharedGroup &group_;
  uint32_t context_;
  uint32_t duplicates_ = 0;
  int rank_;
  int size_;
  MPI_Comm handle_{};
  std::array<KnownAllreduce, 4> allreduces_;
};

}  // namespace cohort::pmpi
