// Tagged messages over MPI's, on a private communicator for each lane, and the MPI's own collectives.
#pragma once

#include <mpi.h>

#include "cohort_transport.h"
#include "transports/mpi/calls.hpp"
#include "transports/mpi/collectives.hpp"

namespace cohort::mpi {

// The core posts only receives that their messages fit: see messages::InterNode.
class Link {
 public:
  explicit Link(const cohort_site_t &site);
  Link(const Link &) = delete;
  ~Link();

  const cohort_site_t &site() const { return site_; }

  void progress();
  void send(cohort_transfer_t *transfer);
  void recv(cohort_transfer_t *transfer);
  void test(cohort_transfer_t *transfer);
  void abandon(cohort_transfer_t *transfer) noexcept;

  void start(const cohort_call_t *call, int *done);
  void advance(int *done) { *done = static_cast<int>(collectives_.is_done()); }

 private:
  const cohort_site_t &site_;
  Lanes &lanes_;
  Collectives collectives_{site_};
  MPI_Request endless_receive_ = MPI_REQUEST_NULL;
};

}  // namespace cohort::mpi
