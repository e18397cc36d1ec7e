// An operation is one row of a table: the shape of its data, and how to call it in Cohort and in the MPI.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "cohort.h"

namespace cohort::bench {

// What a rank does in one call.
struct Role {
  bool sends;
  bool receives;
  int from;  // the root of a rooted collective
  int to;
};

// The arguments of one call. A buffer that the rank doesn't use is null.
struct Call {
  const void *send;
  void *recv;
  Role role;
};

// The arguments that all of a row's calls share.
struct Arguments {
  cohort_group_t group;
  cohort_dtype_t dtype;
  cohort_op_t op;
  size_t count;  // this rank's block
  const size_t *counts;
  const size_t *offsets;

  MPI_Datatype mpi_type;
  MPI_Op mpi_op;
  int mpi_count;
  const int *mpi_counts;
  const int *mpi_offsets;

  bool in_place;
  bool request;  // start the call with a request, then wait
  bool drop_in;  // call the MPI by the names that a preloaded library defines
};

enum Trait : unsigned {
  no_data = 1 << 0,
  sends_blocks = 1 << 1,     // the send buffer has a block for each rank
  receives_blocks = 1 << 2,  // the receive buffer has
  uneven = 1 << 3,           // blocks differ in size
  reduces = 1 << 4,
  up_to_self = 1 << 5,  // reduces the lower ranks and this one
  below_self = 1 << 6,  // reduces the lower ranks
  always_in_place = 1 << 7,
  never_in_place = 1 << 8,
  needs_partner = 1 << 9,
  counts_requests = 1 << 10,  // the count is of requests, and no data moves
  takes_no_request = 1 << 11,
};

class Job;
class Workload;
struct Case;
struct CellFamily;

struct Operation {
  std::string_view name;
  int collective;  // a cohort_collective_t, or 0 for messages
  unsigned traits;
  Role (*role)(int rank, int size, size_t turn);
  double (*bus_factor)(double size);  // bus bandwidth over algorithm bandwidth
  cohort_result_t (*cohort)(const Call &, const Arguments &);
  void (*mpi)(const Call &, const Arguments &);
  // For work that is more than one call, in place of the role and the two calls.
  std::unique_ptr<Workload> (*workload)(const Case &, size_t calls, const Job &) = nullptr;
  // For a pattern's work, whose rows are the family's cells.
  const CellFamily *family = nullptr;

  bool has(unsigned any_of) const { return (traits & any_of) != 0; }
};

std::span<const Operation> collective_operations();
std::span<const Operation> message_operations();
std::span<const Operation> pattern_operations();

// Makes a call of Cohort's to its end, given its arguments up to the group.
template <class Function, class... Leading>
cohort_result_t finish(const Arguments &arguments, Function function, Leading... leading) {
  if (!arguments.request) return function(leading..., arguments.group, nullptr);
  cohort_request_t request = nullptr;
  const cohort_result_t started = function(leading..., arguments.group, &request);
  return started == COHORT_SUCCESS ? cohort_wait(&request) : started;
}

// The same for the MPI, whose errors end the job.
template <class Blocking, class Nonblocking, class... Leading>
void finish_mpi(const Arguments &arguments, Blocking blocking, Nonblocking nonblocking, Leading... leading) {
  if (arguments.request) {
    MPI_Request request = MPI_REQUEST_NULL;
    nonblocking(leading..., MPI_COMM_WORLD, &request);
    PMPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    blocking(leading..., MPI_COMM_WORLD);
  }
}

}  // namespace cohort::bench
