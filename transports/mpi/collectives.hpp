// The MPI's own nonblocking collectives, over a whole communicator.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>

#include "cohort_transport.h"

namespace cohort::mpi {

// The core gives it only calls whose buffers have an int's worth of bytes, and only reductions of 32- and 64-bit
// integers that every MPI gets right. Where the user has allowed it, it also gives sums of float32 and float64.
class Collectives {
 public:
  explicit Collectives(const cohort_site_t &site) : site_(site) {}
  ~Collectives();
  Collectives(const Collectives &) = delete;

  static uint64_t offered();

  void start(const cohort_call_t &call, MPI_Comm comm);
  bool is_done();

 private:
  const void *input(const cohort_call_t &call);

  const cohort_site_t &site_;
  MPI_Request request_ = MPI_REQUEST_NULL;
  std::unique_ptr<std::byte[]> copy_;
  size_t copy_bytes_ = 0;
};

}  // namespace cohort::mpi
