// Tagged messages over MPI's, on a private communicator for each lane, and the MPI's own collectives.
#pragma once

#include <mpi.h>

#include <array>

#include "cohort_transport.h"
#include "transports/common/transfer_queue.hpp"
#include "transports/mpi/collectives.hpp"

namespace cohort::mpi {

// A user's receive reaches MPI only once its message has been probed. MPI can't be trusted with a receive that is too
// small: Open MPI 4.1 writes past the buffer, and MPICH 4.0 aborts whatever the error handler.
class Link {
 public:
  explicit Link(const cohort_site_t &site);
  ~Link();
  Link(const Link &) = delete;

  const cohort_site_t &site() const { return site_; }

  void progress();
  void send(cohort_transfer_t *transfer);
  void recv(cohort_transfer_t *transfer);
  void test(cohort_transfer_t *transfer);
  void cancel(cohort_transfer_t *transfer);
  void abandon(cohort_transfer_t *transfer) noexcept;

  void start(const cohort_call_t *call, int *done);
  void advance(int *done) { *done = static_cast<int>(collectives_.is_done()); }

 private:
  bool probe(int peer, int tag, MPI_Status &status) const;
  void match();
  void accept(transports::TransferQueue::Slot place, const MPI_Status &status);
  void withdraw(cohort_transfer_t &transfer) noexcept;
  void discard_unreceived();

  const cohort_site_t &site_;
  std::array<MPI_Comm, COHORT_LANES> comms_{};
  Collectives collectives_{site_};

  // The user's receives that have met no message, oldest first.
  transports::TransferQueue unmatched_;
};

}  // namespace cohort::mpi
