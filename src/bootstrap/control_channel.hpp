// Small messages between the ranks of a group that are no part of any collective or of the program's traffic.
#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "progress/tags.hpp"

namespace cohort::bootstrap {

// They travel over MPI, whichever transports the group uses. Those from one rank on one topic arrive in order.
class ControlChannel {
 public:
  enum Topic { watchdog, subset_barrier, join, join_members, plan_set_up, pattern_set_up, oob };
  static constexpr int tag_of(Topic topic) { return progress::first_control_tag + static_cast<int>(topic); }

  // It borrows the communicator.
  explicit ControlChannel(MPI_Comm comm = MPI_COMM_NULL) : comm_(comm) {}
  ControlChannel(ControlChannel &&other) noexcept;
  ~ControlChannel() { abandon_sends(); }

  // Sends a copy, and doesn't wait for the receiver. A short message goes out even if memory has run out.
  void send(int rank, Topic topic, std::span<const std::byte> message);
  template <class Message>
  void send_value(int rank, Topic topic, const Message &message) {
    send(rank, topic, std::as_bytes(std::span(&message, 1)));
  }
  // Whether the MPI has finished with all that was sent.
  bool flush();
  // Leaves unfinished sends to the MPI. A rank that makes no MPI call may never take its message.
  // Says whether there were none.
  bool abandon_sends() noexcept;
  // Messages sent less messages received.
  int64_t balance() const { return balance_; }

  // `rank` may be COHORT_ANY_RANK in both.
  bool has_message(int rank, Topic topic) const { return find_sender(rank, topic).has_value(); }
  // Takes a message that has arrived, which must fit, and gives its sender.
  std::optional<int> receive(int rank, Topic topic, std::span<std::byte> message);
  template <class Message>
  std::optional<int> receive_value(int rank, Topic topic, Message &message) {
    return receive(rank, topic, std::as_writable_bytes(std::span(&message, 1)));
  }

  // The same for any sender, with a receive that stays posted in `request` until a message comes. A probe for any
  // sender would take time in proportion to the number of ranks. The listener must stop before its buffer goes.
  std::optional<int> listen(Topic topic, std::span<std::byte> message, MPI_Request &request);
  void stop_listening(MPI_Request &request) noexcept;

 private:
  struct Outgoing;

  std::optional<int> find_sender(int rank, Topic topic) const;

  MPI_Comm comm_;
  int64_t balance_ = 0;
  Outgoing *outgoing_ = nullptr;  // a list, newest first
};

}  // namespace cohort::bootstrap
