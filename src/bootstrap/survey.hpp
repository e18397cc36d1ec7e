// Makes the peer table of a group that has no parent to take it from.
#pragma once

#include <string>
#include <vector>

#include "bootstrap/attempt.hpp"
#include "bootstrap/message_oob.hpp"
#include "bootstrap/peer_table.hpp"

namespace cohort::bootstrap {

// A rank receives 8 bytes of each other rank, 4 more where nodes are divided, 4 more where the ranks are not the
// world's, and one name for each node. Bindings and the machine's description stay within the node.
class Survey {
 public:
  // The caller has the ranks agree on the maximum of each, between the two steps.
  struct Needs {
    int64_t name_bytes = 1;
    int64_t world_ranks = 0;  // some differ from the ranks
    int64_t machine = 0;      // some process doesn't know its own
    FirstRank lost;           // that can't tell which kernel it runs on
  };

  explicit Survey(MessageOob &whole) : whole_(whole) {}

  // Local.
  void prepare();
  Needs &needs() { return needs_; }
  // Collective. Fails on all ranks or on none.
  PeerTable run(Attempt &attempt);

 private:
  // The first two identify a node. Two kernels with the same short digest do no harm.
  struct Card {
    uint32_t node;
    uint16_t kernel;
    uint16_t stamp;
  };

  void find_neighbours();
  void number_nodes();
  void look_at_kernel();
  PeerTable::Place look_at_node(MessageOob &node, Attempt &attempt);

  MessageOob &whole_;
  Needs needs_;
  std::string host_;
  int world_rank_ = 0;
  std::vector<Card> cards_;
  std::vector<int> on_node_;
  std::vector<int> on_kernel_;
  std::vector<int> leaders_;  // each node's lowest rank
  PeerTable::Columns columns_;
};

}  // namespace cohort::bootstrap
