// The centre of a group's messages: it sends each the way of its peer, and matches all that come in one matcher.
#pragma once

#include <optional>
#include <span>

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
  bool poll() override;

  // For a wait that has lasted. It may take system calls, and disturb other ranks.
  void insist();
  // Whether a rank of the node is waiting for insist(), though this one may have no call under way.
  bool is_wanted() const { return node_ && node_->is_wanted(); }

 private:
  static constexpr int elsewhere = -1;

  IntraNode *node() { return node_ ? &*node_ : nullptr; }
  int rank_in_node(int rank) const;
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
