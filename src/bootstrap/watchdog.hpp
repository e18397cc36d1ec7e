// A group's timeouts and stalls, and the abort messages by which a rank tells the others that the group is broken.
#pragma once

#include <climits>
#include <memory>
#include <optional>
#include <vector>

#include "bootstrap/communicators.hpp"
#include "bootstrap/peer_table.hpp"
#include "bootstrap/roll_call.hpp"
#include "bootstrap/stall.hpp"
#include "bootstrap/wait_clock.hpp"
#include "progress/engine.hpp"
#include "support/duration.hpp"
#include "support/settings.hpp"

namespace cohort::bootstrap {

struct Finding;
struct Inquiry;
struct WatchdogMessage;

// Its messages take the control channel, so they reach other nodes whichever transports the group uses.
//
// A rank whose wait is overdue makes an inquiry. For a collective that is a roll call: it has the others asked which
// call they have reached. For a message it asks the peer. A rank answers while it waits in any group, and while it
// finalizes. What the silent ranks of its own node have reached, the asker reads from shared memory.
class Watchdog final : public progress::Monitor {
 public:
  Watchdog(Communicators &comms, const PeerTable &peer_table, progress::Engine &engine, const Settings &settings);
  ~Watchdog() override;

  void look() override;
  void time(progress::Request &request) override;
  void tell_others(const Error &cause) noexcept override;

  // If it has listened at all, receives the messages that have arrived, so that the MPI has no unreceived ones to
  // complain of.
  void drain() noexcept;
  bool knows_of_trouble() const { return reported_.has_value(); }

  // ---- For its stall ----

  int rank() const { return comms_.rank(); }
  int world_rank() const { return peer_table_.world_rank_of(rank()); }
  // The seconds by which this rank lets lower ones go first.
  double turn() const;
  // In the thread's largest group.
  void hush_others(double seconds);
  // Starts or continues an inquiry that may take `seconds`. `number` tells it from earlier ones for the request.
  std::optional<Finding> inquire(const progress::Request &request, double seconds, uint32_t number);
  void pass_on(int rank, const StallReport &report);

 private:
  using Message = WatchdogMessage;

  static Watchdog &of(progress::Engine &engine) { return static_cast<Watchdog &>(*engine.monitor()); }
  // That of the group in which this thread is waiting, or NULL.
  Watchdog *waiting() const;
  double waited() const;
  RollCall::Stance stance() const;

  void send(int rank, const Message &message) noexcept;
  void read_messages();
  void receive(int sender, const Message &message);
  void answer(int sender, const Message &question);
  void reply(int sender, const Message &query);
  void note_finalized(int rank);
  void carry_on(double now);
  void listen_in_other_groups(double now);
  void begin_inquiry(const progress::Request &request, double seconds, uint32_t number, double now);
  void call_roll(uint64_t sequence, double seconds, double now);
  bool is_calling_roll() const;
  void time_out(const progress::Request &request, double limit, double overdue, double now);

  Communicators &comms_;
  const PeerTable &peer_table_;
  progress::Engine &engine_;
  double timeout_;  // 0 for none
  WaitClock clock_;
  Stall stall_;

  std::unique_ptr<Message> incoming_;
  MPI_Request listening_ = MPI_REQUEST_NULL;
  double now_ = 0;  // as of the last look()
  double read_at_ = -1e9;
  double listened_at_ = -1e9;            // in the other groups
  double asked_at_ = -1e9;               // when another rank's roll call last asked this one
  std::unique_ptr<RollCall> roll_call_;  // this rank's own, or its part in another's
  std::unique_ptr<Inquiry> inquiry_;
  uint32_t serial_ = 0;            // of its last question
  std::vector<int> finalized_;     // Such a rank answers only for a while.
  std::optional<Error> reported_;  // the failure in another rank's abort message
  int lowest_reporter_ = INT_MAX;  // the lowest rank that has sent an abort message
};

// For a rank in MPI_Finalize: tells so to those that ask in a group that it has left. `comm` is that group's control
// channel. Returns the messages that it has sent, less those received.
int64_t answer_as_finalized(MPI_Comm comm);

}  // namespace cohort::bootstrap
