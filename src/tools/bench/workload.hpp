// Work that both Cohort and the MPI can do, in the steps that the method needs. Only `run` is timed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "tools/bench/cases.hpp"
#include "tools/common/require.hpp"

namespace cohort::bench {

enum class Side { cohort, mpi, bare, nccl };

class Workload {
 public:
  virtual ~Workload() = default;

  virtual bool mpi_has_equivalent() const = 0;
  virtual bool nccl_has_equivalent() const { return false; }
  // Whether it can also be done by hand in shared memory, which is the floor.
  virtual bool has_bare_form() const { return false; }
  // How many calls one `run` makes.
  virtual size_t calls() const = 0;
  // Gives each call inputs that differ from its last ones. The calls' roots follow on from `first_turn`.
  virtual void prepare(Side side, size_t first_turn) = 0;
  virtual void run(Side side) = 0;
  // The elements that this rank got wrong in the last run.
  virtual uint64_t count_wrong(Side side) const = 0;
};

// How many calls make a run: enough to dwarf the clock, and few enough that their buffers stay in the core's cache.
size_t calls_for(size_t buffer_bytes, size_t most);

// A row's operation, called `calls` times in a run, each time on buffers of its own.
std::unique_ptr<Workload> repeat_operation(const Case &row, size_t calls, const Job &job);

// These repeat their work on one set of buffers, as a plan must.
std::unique_ptr<Workload> batch_of_scalars(const Case &row, size_t calls, const Job &job);
std::unique_ptr<Workload> plan_of_scalars(const Case &row, size_t calls, const Job &job);
std::unique_ptr<Workload> halo_plan(const Case &row, size_t calls, const Job &job);
std::unique_ptr<Workload> overlapped_halo(const Case &row, size_t calls, const Job &job);
std::unique_ptr<Workload> replication(const Case &row, size_t calls, const Job &job);

// Tests one of as many pending receives as the row's count.
std::unique_ptr<Workload> test_among_pending(const Case &row, size_t calls, const Job &job);

}  // namespace cohort::bench
