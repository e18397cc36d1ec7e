// A group's timeouts, and the abort messages by which a rank tells the others that the group is broken.
#pragma once

#include <climits>
#include <memory>
#include <optional>

#include "bootstrap/communicators.hpp"
#include "bootstrap/peer_table.hpp"
#include "progress/engine.hpp"
#include "support/duration.hpp"

namespace cohort::bootstrap {

class RollCall;

// Its messages take the control channel, so they reach other nodes whichever transports the group uses.
//
// A rank whose collective is overdue holds a roll call: it has the others asked which call they have reached. Only a
// rank that is waiting in the group answers. For the other ranks of its own node, it reads the answer from shared
// memory.
class Watchdog final : public progress::Monitor {
 public:
  // A `timeout` of 0 is none.
  Watchdog(Communicators &comms, const PeerTable &peer_table, progress::Engine &engine, double timeout);
  ~Watchdog() override;

  void look() override;
  void time(progress::Request &request) override;
  void tell_others(const Error &cause) noexcept override;

  // Receives the messages that have arrived, so that the MPI has no unreceived ones to complain of.
  void drain() noexcept;
  bool knows_of_trouble() const { return reported_.has_value() || has_called_roll_; }

 private:
  struct Message;

  void send(int rank, const Message &message) noexcept;
  void read_messages();
  void answer(int sender, const Message &question);
  void carry_on(double now);
  bool is_calling_roll() const;
  void raise_missing_ranks(double limit);
  [[noreturn]] void raise_missing_message(const progress::MessageNote &message, double limit) const;

  Communicators &comms_;
  const PeerTable &peer_table_;
  progress::Engine &engine_;
  double timeout_;

  std::unique_ptr<Message> incoming_;
  MPI_Request listening_ = MPI_REQUEST_NULL;
  double next_look_ = 0;
  double asked_at_ = -1e9;               // when another rank's roll call last asked this one
  std::unique_ptr<RollCall> roll_call_;  // this rank's own, or its part in another's
  bool has_called_roll_ = false;
  std::optional<Error> reported_;  // the failure in another rank's abort message
  int lowest_reporter_ = INT_MAX;  // the lowest rank that has sent an abort message
};

}  // namespace cohort::bootstrap
