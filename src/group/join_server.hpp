// The join server: it keeps the ids that this process has made, and the control messages that others send it about
// joining.
#pragma once

#include <array>
#include <set>
#include <vector>

#include "group/group.hpp"

namespace cohort::group {

struct JoinMessage {
  // The first three go to the process that made the id, and the others from it. join.cpp has the protocol.
  enum Kind : int { claim, withdrawal, presence, roll_call, admission, refusal };

  Kind kind = claim;
  int peer = 0;          // the world rank of whoever gets it or, once it has arrived, of its sender
  uint64_t serial = 0;   // of the id
  uint64_t attempt = 0;  // tells a claimant's attempts apart
  int size = 0;
  int rank = 0;
  cohort_result_t result = COHORT_SUCCESS;
  std::array<char, 156> reason{};
};

// The server is registered as a link of the world group. So it ends with the world, and every wait on the world polls
// it, which refuses late claims.
class JoinServer {
 public:
  static JoinServer &of(Group &world);

  explicit JoinServer(const cohort_site_t &site);
  ~JoinServer();
  JoinServer(const JoinServer &) = delete;
  const cohort_site_t &site() const { return site_; }

  // A number that this process gives out once.
  static uint64_t next_number();

  uint64_t open_id() { return *open_ids_.insert(next_number()).first; }
  bool is_open(uint64_t serial) const { return open_ids_.contains(serial); }
  // Refuses the claims that are left, and all that come later.
  void close_id(uint64_t serial, const Error &reason);

  void send(const JoinMessage &message);
  void refuse(const JoinMessage &claim, const Error &reason);
  // Receives the messages that have arrived, into `claims` and `answers`.
  void collect();

  // In the order of their arrival. A claim stays until it is withdrawn. Its kind becomes `presence` once the claimant
  // has answered the roll call.
  std::vector<JoinMessage> claims;
  std::vector<JoinMessage> answers;

 private:
  void handle(const JoinMessage &message);

  const cohort_site_t &site_;
  bootstrap::ControlChannel *control_ = nullptr;
  std::set<uint64_t> open_ids_;
};

}  // namespace cohort::group
