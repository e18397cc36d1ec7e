// What every user of MPI needs: its failures as exceptions, and messages of any size.
#pragma once

#include <mpi.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>

#include "cohort_transport.h"

namespace cohort::mpi {

[[noreturn]] void raise(int code, const char *function);

// Throws COHORT_ERR_TRANSPORT with the MPI's words.
inline void check(int code, const char *function) {
  if (code != MPI_SUCCESS) [[unlikely]]
    raise(code, function);
}

// By the thread level. Shared memory works without MPI, but a wait that may not call it can't keep it moving.
bool this_thread_may_call();

// At least COHORT_MAX_TAG, and the same in all of a job's processes.
int largest_tag();

// A number of bytes as a count and a type, for an MPI whose counts are ints. It may end before the transfer does.
class Bytes {
 public:
  explicit Bytes(size_t bytes) : count_(static_cast<int>(bytes)) {
    if (bytes > INT_MAX) describe_large(bytes);
  }
  ~Bytes() {
    if (type_ != MPI_BYTE) PMPI_Type_free(&type_);
  }
  Bytes(const Bytes &) = delete;

  int count() const { return count_; }
  MPI_Datatype type() const { return type_; }

 private:
  void describe_large(size_t bytes);

  int count_;
  MPI_Datatype type_ = MPI_BYTE;
};

// What a site's `mpi_comms` points to.
struct Lanes {
  std::array<MPI_Comm, COHORT_LANES> comms{MPI_COMM_NULL, MPI_COMM_NULL};
  // Messages sent less messages received. When this sums to zero over all ranks, none is under way.
  int64_t balance = 0;
  bool has_abandoned = false;  // a transfer, so the balance can't be trusted
};

// The size of a probed message, or of one received as MPI_BYTE.
size_t message_bytes(const MPI_Status &status);

}  // namespace cohort::mpi
