// Frees a destroyed group's communicators once no message can be under way on them.
#pragma once

#include <array>
#include <memory>

#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {

// The MPI gives a freed communicator's context to a later one, which may be the program's own. That one would then
// receive what a slower rank still sends to the old group. But destroying a group waits for nobody. So the ranks sum
// their balances of messages with a nonblocking allreduce, discard what has come, and repeat that until the sum is
// zero. If the group has failed on any rank, the communicators are left to MPI_Finalize.
//
// Retirements advance whenever a group is made or destroyed, at every turn that the MPI is given, and as the MPI ends.
class Retirement {
 public:
  // All of the group's ranks must. They have made the object beforehand, so that this can't fail on one of them.
  static void start(std::unique_ptr<Retirement> retirement, const mpi::Lanes &lanes, bool has_failed) noexcept;
  static void poll_all() noexcept;
  // For the end of MPI, once all groups have ended.
  static void finish_all() noexcept;

 private:
  enum Word { balance, failures };

  static bool advance_all() noexcept;
  void start_round();
  // Says whether it is over.
  bool advance();
  void discard_messages();

  mpi::Lanes lanes_;
  std::array<int64_t, 2> sums_{};
  MPI_Request round_ = MPI_REQUEST_NULL;
  int rounds_ = 0;
  Retirement *next_ = nullptr;
};

}  // namespace cohort::bootstrap
