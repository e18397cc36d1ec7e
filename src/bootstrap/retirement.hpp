// Frees a destroyed group's communicators, or keeps them for a later one, once no message can be under way on them.
#pragma once

#include <array>
#include <memory>

#include "bootstrap/message_oob.hpp"
#include "support/spares.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::bootstrap {

// The MPI gives a freed communicator's context to a later one, which may be the program's own. That one would then
// receive what a slower rank still sends to the old group. But destroying a group waits for nobody. So the ranks sum
// their balances of messages with a nonblocking allreduce, discard what has come, and repeat that until the sum is
// zero. If the group has failed on any rank, the communicators are left to MPI_Finalize.
//
// Retirements advance whenever a group is made or destroyed, at every turn that the MPI is given, and as the MPI ends.
//
// One that has ended holds the communicators as a spare. Making two takes twice as long as all else that a group of the
// same processes needs.
class Retirement : public Spare {
 public:
  using Pool = Spares<Retirement, 4>;

  Retirement(int rank, int ranks) : Spare{{rank, ranks}} {}
  Retirement(const Retirement &) = delete;
  ~Retirement();

  // All of the group's ranks must. They have made the object beforehand, so that this can't fail on one of them.
  static void start(std::unique_ptr<Retirement> retirement, const mpi::Lanes &lanes, bool has_failed) noexcept;
  static void poll_all() noexcept;
  // How many have started and not ended.
  static int count() noexcept;
  // For the end of MPI, once all groups have ended.
  static void finish_all() noexcept;

  // Collective over the ranks of a new group: the communicators of a spare that all of them have, or else null ones.
  static mpi::Lanes reuse(MessageOob &members);

 private:
  enum Word { balance, failures, nonce };

  static bool advance_all() noexcept;
  void start_round();
  // Says whether it is over.
  bool advance();
  void discard_messages();

  mpi::Lanes lanes_;
  std::array<uint64_t, 3> sums_{};
  MPI_Request round_ = MPI_REQUEST_NULL;
  int rounds_ = 0;
  Retirement *next_ = nullptr;
};

}  // namespace cohort::bootstrap
