// The private MPI communicators of a group.
#pragma once

#include <mpi.h>

#include <array>
#include <span>

#include "cohort_transport.h"

namespace cohort::bootstrap {

// One for each lane. They return errors, and carry none of the program's attributes.
//
// MPI's calls that make a communicator block, and would stall this thread's requests. So the ranks meet first.
class Communicators {
 public:
  Communicators() = default;  // none
  Communicators(Communicators &&other) noexcept;
  ~Communicators() { free(); }

  // Collective over the program's communicator.
  static Communicators copy_of(MPI_Comm comm);
  // Collective over the listed ranks, which include this one and have met.
  Communicators subset(std::span<const int> ranks) const;
  // Collective over all ranks, which have met. A negative color gives none.
  Communicators split(int color, int key) const;

  explicit operator bool() const { return own() != MPI_COMM_NULL; }
  // The one for the library's own traffic.
  MPI_Comm own() const { return comms_[COHORT_LANE_COLLECTIVE]; }
  const MPI_Comm *lanes() const { return comms_.data(); }
  int rank() const { return rank_; }
  int size() const { return size_; }

  void free() noexcept;
  // Leaves them to MPI_Finalize. Once freed, their numbers could go to new ones, which would get their stray messages.
  void quarantine() noexcept { comms_.fill(MPI_COMM_NULL); }

 private:
  explicit Communicators(MPI_Comm first);

  std::array<MPI_Comm, COHORT_LANES> comms_{MPI_COMM_NULL, MPI_COMM_NULL};
  int rank_ = -1;
  int size_ = 0;
};

bool is_complete(MPI_Request &request);
// Waits as the core does.
void complete(MPI_Request &request);

}  // namespace cohort::bootstrap
