// What the cases on the progress and the matching of messages share.
#pragma once

#include <string>

#include "cohort_mpi.h"
#include "tests/parallel/buffer.hpp"

namespace cohort::test {

inline constexpr size_t kibibyte = 1 << 10;
inline constexpr size_t mebibyte = 1 << 20;

// The data of a message, followed by zeros up to `room`.
Bytes message(uint64_t seed, size_t bytes, size_t room = 0);

void expect_envelope(const cohort_envelope_t &actual, const cohort_envelope_t &wanted);

// For so many bytes in host memory.
cohort_route_t message_route(cohort_group_t group, int to, size_t bytes);
std::string message_algorithm(cohort_group_t group, int to, size_t bytes);

// For a group of all ranks. Passes messages of up to 16 MiB around it: blocking, with requests and in a plan.
void exchange_every_size(cohort_group_t group);

// A job of two ranks, in a group of the case's own. They take turns through MPI, so one that waits for its turn is
// outside Cohort.
struct TwoRanks {
  TwoRanks();

  void pass_turn() const;
  void await_turn() const;
  bool has_turn() const;
  static void meet() { MPI_Barrier(MPI_COMM_WORLD); }

  bool shares_memory() const;

  const int rank = world_rank();
  const int peer = 1 - rank;
  const Group group = first_ranks(2);
};

}  // namespace cohort::test
