// What the hardware takes with no library in the way.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>

#include "tools/bench/job.hpp"

namespace cohort::bench {

// The first two ranks of each node each write a cache line of their own, and spin on the other's.
class LineExchange {
 public:
  // Collective, as is the destructor.
  explicit LineExchange(const Job &job);
  ~LineExchange();
  LineExchange(const LineExchange &) = delete;
  LineExchange &operator=(const LineExchange &) = delete;

  // The seconds that one exchange takes just now. Zero on a rank that takes no part, and where ranks share cores.
  double measure();
  // A barrier of all ranks. Two on a node leave it within one exchange of each other, and make no progress in the MPI.
  void meet();

 private:
  void exchange(int times);

  bool spans_job_;
  MPI_Win window_ = MPI_WIN_NULL;
  uint64_t *mine_ = nullptr;
  uint64_t *theirs_ = nullptr;
  uint64_t sequence_ = 0;
};

// Two ranks of a node swap a block through shared memory: copy in, raise a flag, spin on the other's, copy out.
class BareExchange {
 public:
  // Collective over a job of two, as is the destructor.
  BareExchange(const Job &job, size_t bytes);
  ~BareExchange() { PMPI_Win_free(&window_); }
  BareExchange(const BareExchange &) = delete;
  BareExchange &operator=(const BareExchange &) = delete;

  void exchange(const void *send, void *recv);

 private:
  size_t bytes_;
  size_t slot_words_;  // a line for the flag, then the block. There are two, used in turn.
  MPI_Win window_ = MPI_WIN_NULL;
  uint64_t *mine_ = nullptr;
  uint64_t *theirs_ = nullptr;
  uint64_t sequence_ = 0;
};

// The seconds that the slowest rank takes to copy freshly written bytes, while all ranks do so. Collective.
double measure_memcpy(size_t bytes, size_t most_calls);

}  // namespace cohort::bench
