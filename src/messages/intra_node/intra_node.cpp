#include "messages/intra_node/intra_node.hpp"

namespace cohort::messages {

IntraNode::IntraNode(shm::MessageSegment &segment, Matcher &matcher, EnvelopeSink *link)
    : segment_(segment),
      doorbell_(segment.inbox(segment.rank()).doorbell),
      lock_(segment),
      posted_(segment.inbox(segment.rank()), matcher),
      sender_(segment, lock_),
      receiver_(segment, matcher, sender_, link) {
  matcher.set_publisher(posted_);
}

// The peer may be pulling from this rank at the same time, so the sender goes on meanwhile.
bool IntraNode::finish_pulls(unsigned patience) {
  bool has_gone_on = false;
  for (bool has_sent = false; receiver_.advance_pulls(patience, has_sent); has_gone_on = true) {
    has_sent = sender_.poll();
    if (!has_sent) relax();
  }
  return has_gone_on;
}

void IntraNode::insist(bool wants_all, unsigned patience) {
  const bool has_rung =
      doorbell_.load(std::memory_order_relaxed) != 0 && doorbell_.exchange(0, std::memory_order_relaxed) != 0;
  poll(wants_all || has_rung, patience);
  receiver_.take_backlogs(wants_all);
  finish_pulls(patience);
  sender_.insist();
}

}  // namespace cohort::messages
