// Messages over a transport that moves bytes: to other nodes, to and from GPUs, and wherever shared memory is not used.
#pragma once

#include <array>
#include <bitset>
#include <unordered_map>

#include "messages/intra_node/receiver.hpp"
#include "messages/matching/matcher.hpp"
#include "progress/link.hpp"
#include "support/scratch.hpp"

namespace cohort::messages {

// MPI can't be trusted with a receive that is too small: Open MPI 4.1 writes past the buffer, and MPICH 4.0 aborts
// whatever the error handler. So the link gets only receives whose message is known to fit:
//
// - Envelopes and small messages travel in the user lane, into a few wildcard receives that are always posted.
// - A larger message's data is sent right behind its envelope, in the collective lane. The receive for it is posted,
//   with its exact size, once the envelope has been matched. The transport's own rendezvous holds the data back till
//   then.
// - Open MPI's ob1 visits every rank to post a wildcard receive. So in a large group, what a schedule would send to
//   one travels in the collective lane, to a receive of the same size that names its sender.
//
// Each sender has credit for what the receiver, or its MPI, may have to buffer. Without credit it sends only the
// envelope, and the data when the receiver asks for it.
class InterNode final : public EnvelopeSink, Origin, Holder {
 public:
  static constexpr size_t largest_eager = size_t{8} << 10;

  InterNode(progress::Link &link, Matcher &matcher, int group_size);
  ~InterNode();

  // `is_step` for a schedule's message to a rank that shares no memory. Its receiver calls expect_step() if it must
  // wait.
  void send(Transfer &transfer, bool is_step);
  void expect_step(int sender);
  // Sends only the data, and gives what its envelope must carry to accept(). With `waits_for_match` the send can't end
  // before the envelope has arrived.
  Handle send_data(Transfer &transfer, bool waits_for_match);
  void accept(const Envelope &envelope, const Handle &handle) override;
  // For a message whose size both ends know, which needs no envelope.
  void start_directly(Transfer &transfer, bool is_send);

  // As the router's. If a send has started and not ended, the next call must be send() with the same message.
  bool send_at_once(int receiver, int tag, const void *data, size_t bytes);
  bool receive_at_once(Envelope &wanted, void *buffer, unsigned polls);
  bool send_step_at_once(const Envelope &step, const void *data);
  bool receive_step_at_once(const Envelope &step, void *buffer);

  bool is_busy() const { return awaiting_requests_ != 0 || !in_flight_.is_empty(); }
  // Makes sure that the wildcard receives are posted.
  void listen() {
    if (posted_ < wildcard_count) post_wildcards();
  }
  // Says whether anything moved.
  bool poll(bool wants_envelopes) {
    const bool moved = (wants_envelopes || awaiting_requests_ != 0) && poll_envelopes();
    return (!in_flight_.is_empty() && poll_in_flight()) || moved;
  }

 private:
  static constexpr size_t wildcard_count = 8;
  static constexpr int least_large_group = 64;
  // A message's data is told from that of the sender's other messages by its tag. Data that was asked for has tag 0,
  // and comes in the order of asking.
  static constexpr size_t data_tags = 1024;

  struct Frame;
  struct Operation;

  template <class Value>
  using Table = std::unordered_map<uint64_t, Value *, std::hash<uint64_t>, std::equal_to<>,
                                   pool::Allocator<std::pair<const uint64_t, Value *>>>;

  struct Peer {
    size_t credit_used = 0;  // by this rank's messages to it
    size_t credit_owed = 0;  // for its messages that have been matched
    std::bitset<data_tags> busy_tags{1};
    size_t last_tag = 0;
    size_t last_step_tag = 0;  // counted from the first of theirs
    size_t steps_expected = 0;
    bool has_step_receive = false;     // One at a time keeps them in order.
    Table<Transfer> awaiting_request;  // by their numbers
    Table<Unexpected> unmatched;       // by their data's tags
  };

  void pull(const Envelope &envelope, const Handle &handle, Transfer &receive) override;
  bool can_pull_into(const Transfer &receive) const override { return receive.message_bytes <= receive.bytes; }
  void release(const Unexpected &message) override;
  bool abandon(Transfer &transfer) noexcept override;

  Peer &peer(int rank) {
    if (rank != latest_rank_) [[unlikely]] {
      latest_peer_ = &peers_[rank];
      latest_rank_ = rank;
    }
    return *latest_peer_;
  }
  Operation &spare_operation(size_t frame_bytes);
  bool start_at_once(Operation &operation, int receiver, bool is_step, int tag, void *buffer, size_t bytes);
  bool take_step(const cohort_transfer_t &arrived, const Envelope &step, void *buffer);
  bool has_credit(Peer &to);
  void repay(int sender, size_t cost);

  void address(cohort_transfer_t &transfer, bool is_step, int tag) const;
  void send_frame(int receiver, const Frame &frame, Transfer *eager = nullptr, bool is_step = false);
  size_t free_data_tag(Peer &to, Context context) const;
  Handle name_data(Transfer &transfer, bool waits_for_match);
  void start_data(Transfer &transfer, int tag, size_t bytes, bool is_send);
  void start(std::unique_ptr<Operation> operation, bool is_send);
  bool test(Operation &operation);
  bool poll_in_flight();

  void post_wildcards();
  bool poll_envelopes();
  Operation &post_step_receive(int sender);
  void end_step_receive(Operation &operation);
  bool receive_named_step_at_once(const Envelope &step, void *buffer);
  void dispatch(int sender, int tag, const std::byte *data, size_t bytes);

  progress::Link &link_;
  Matcher &matcher_;
  size_t window_;                        // of credit
  std::unordered_map<int, Peer> peers_;  // only those that this rank has talked to
  int latest_rank_ = COHORT_NO_RANK;
  bool is_large_group_;
  Peer *latest_peer_ = nullptr;
  IntrusiveList<Operation> in_flight_;
  std::unique_ptr<Operation> at_once_;  // kept from each such send to the next
  size_t awaiting_requests_ = 0;
  uint64_t announcements_ = 0;

  // The wildcard receives, as a ring in the order of their posting.
  std::array<cohort_transfer_t, wildcard_count> wildcards_{};
  Scratch wildcard_memory_;
  size_t oldest_ = 0;
  size_t posted_ = 0;
};

}  // namespace cohort::messages
