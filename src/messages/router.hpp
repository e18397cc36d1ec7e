// The centre of a group's messages: it sends each the way of its peer, and matches all that come in one matcher.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "messages/inter_node.hpp"
#include "messages/intra_node/intra_node.hpp"
#include "messages/loopback.hpp"
#include "messages/port.hpp"

namespace cohort::messages {

// The program's messages, a plan's and a schedule's all pass through it. All envelopes from one rank to another take
// one way, which keeps them in order.
class Router final : public Port {
 public:
  // How a message would travel, in the words of cohort_route_t.
  struct Way {
    const char *transport;
    const char *algorithm;
    const char *reason;
  };

  // `link` connects the whole group.
  Router(progress::Link &link, int rank, int size);
  ~Router() override;

  // Before the first message. The segment's group ranks ascend.
  void use_shared_memory(shm::MessageSegment &segment);
  bool shares_memory_with(int rank) const { return rank_in_node(rank) != elsewhere; }
  Way way_to(int receiver, size_t bytes, bool is_on_device);

  void send(Transfer &transfer) override;
  void recv(Transfer &transfer) override;
  void cancel(Transfer &receive) override;
  bool abandon(Transfer &transfer) noexcept override;
  const Envelope *probe(int from, int tag) override;
  bool has_receive_for(int source, int tag) const override {
    return matcher_->find_receive({source, tag, Context::user, 0}) != nullptr;
  }
  bool poll() override {
    const bool has_news = (node_ && node_->has_news(waiting_for_any_ != 0)) || link_.is_busy() ||
                          wants_envelopes(false) || matcher_->has_fetched();
    return has_news && poll_all();
  }

  // The fast paths, for host memory. Each says whether it did all, and otherwise the usual call must follow at once.
  [[gnu::always_inline]] bool send_at_once(int receiver, Context context, int tag, const void *data, size_t bytes) {
    const int neighbour = rank_in_node(receiver);
    if (neighbour != elsewhere) return node_->sender().send_at_once(neighbour, context, tag, data, bytes);
    return context == Context::user && receiver != rank_ && link_.send_at_once(receiver, tag, data, bytes);
  }
  // Only while no transfer is pending. Polls for the next message from a rank, and takes it if it is small, has this
  // very tag, and fits. `wanted.bytes` is the buffer's size before, and the message's after.
  [[gnu::always_inline]] bool receive_at_once(Envelope &wanted, void *buffer, unsigned polls) {
    if (matcher_->has_unexpected() || wanted.source == COHORT_ANY_RANK) return false;
    const int neighbour = rank_in_node(wanted.source);
    if (neighbour != elsewhere) return node_->receiver().receive_at_once(neighbour, wanted, buffer, polls);
    return wanted.context == Context::user && wanted.source != rank_ && link_.receive_at_once(wanted, buffer, polls);
  }
  // The same for a step of a schedule, with a rank that shares no memory with this one. `source` names that rank. The
  // message must have the very size, and no earlier receive of the schedule may be waiting.
  bool send_step_at_once(const Envelope &step, const void *data) { return link_.send_step_at_once(step, data); }
  bool receive_step_at_once(const Envelope &step, void *buffer) {
    return !matcher_->has_unexpected() && link_.receive_step_at_once(step, buffer);
  }

  // For an exchange, which packs into the ring itself. The first call for a rank of the node makes that ring.
  ChunkWriter chunks_to(int receiver) {
    const int neighbour = rank_in_node(receiver);
    if (neighbour == elsewhere || !node_->sender().reaches(neighbour)) return {};
    return {node_->sender(), neighbour};
  }

  // Oldest first. It takes in what has come, even where no receive waits.
  std::vector<Envelope> unexpected_messages();

  // For a wait that has lasted. It may take system calls, and disturb other ranks.
  void insist();
  // Whether a rank of the node is waiting for insist(), though this one may have no call under way.
  bool is_wanted() const { return node_ && node_->is_wanted(); }

 private:
  static constexpr int elsewhere = -1;

  IntraNode *node() { return node_ ? &*node_ : nullptr; }
  int rank_in_node(int rank) const {
    if (node_ranks_.empty()) return elsewhere;
    // Most launchers give a node consecutive ranks.
    const auto guess = static_cast<size_t>(rank - node_ranks_[0]);
    return guess < node_ranks_.size() && node_ranks_[guess] == rank ? static_cast<int>(guess) : find_in_node(rank);
  }
  int find_in_node(int rank) const;
  bool wants_envelopes(bool wants_all) {
    if (waiting_for_link_ != 0 || (node_ && node_->receiver().is_bypassed())) return true;
    return !is_one_node_ && (wants_all || waiting_for_any_ != 0);
  }
  bool poll_all();
  bool poll_within_section(bool wants_all);

  int rank_;
  int size_;
  std::span<const int> node_ranks_;
  bool is_one_node_;
  // Posted receives, by where their messages may come from. The node's ranks have a count each.
  uint32_t waiting_for_any_ = 0;
  uint32_t waiting_for_link_ = 0;
  uint32_t waiting_for_self_ = 0;
  const char *link_name_;
  std::optional<Matcher> matcher_;  // goes first, since it may hold transfers of the others
  InterNode link_;
  std::optional<IntraNode> node_;
  Loopback loopback_;
};

}  // namespace cohort::messages
