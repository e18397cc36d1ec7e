#include "messages/router.hpp"

#include <algorithm>

#include "gpu/device.hpp"
#include "progress/waiting.hpp"

namespace cohort::messages {

using Section = IntraNode::Section;

Router::Router(progress::Link &link, int rank, int size)
    : rank_(rank),
      size_(size),
      is_one_node_(size == 1),
      link_name_(link.name()),
      matcher_(std::in_place, gpu::fill_from_host),
      link_(link, *matcher_, size),
      loopback_(*matcher_) {}

Router::~Router() { matcher_.reset(); }

void Router::use_shared_memory(shm::MessageSegment &segment) {
  node_.emplace(segment, *matcher_, &link_);
  node_ranks_ = {segment.site().group_ranks, static_cast<size_t>(segment.size())};
  is_one_node_ = segment.size() == size_;
}

int Router::find_in_node(int rank) const {
  const auto found = std::ranges::lower_bound(node_ranks_, rank);
  return found != node_ranks_.end() && *found == rank ? static_cast<int>(found - node_ranks_.begin()) : elsewhere;
}

void Router::send(Transfer &transfer) {
  const Section section(node());
  const bool is_on_device = transfer.device != gpu::none;
  if (transfer.peer == rank_) {
    if (!is_on_device) return loopback_.send(transfer);
    return link_.accept({rank_, transfer.tag, transfer.context, transfer.bytes}, link_.send_data(transfer, false));
  }
  const int neighbour = rank_in_node(transfer.peer);
  if (neighbour == elsewhere && transfer.context == Context::plan) return link_.start_directly(transfer, true);
  if (neighbour == elsewhere || !node_->sender().reaches(neighbour))
    return link_.send(transfer, neighbour == elsewhere && transfer.context == Context::schedule);
  NodeSender &sender = node_->sender();
  if (!is_on_device) return sender.send(neighbour, transfer);
  // An envelope in the backlog would be lost if its send ended, and the program then destroyed the group.
  sender.send_envelope(neighbour, transfer, link_.send_data(transfer, sender.is_congested(neighbour)));
}

void Router::recv(Transfer &transfer) {
  const Section section(node());
  const int source = transfer.peer;
  const bool is_other = source != COHORT_ANY_RANK && source != rank_;
  const int neighbour = is_other ? rank_in_node(source) : elsewhere;
  const bool is_far = is_other && neighbour == elsewhere;
  if (is_far && transfer.context == Context::plan) return link_.start_directly(transfer, false);

  uint32_t *const waiting = is_far            ? &waiting_for_link_
                            : is_other        ? node_->receiver().waiting_for(neighbour)
                            : source == rank_ ? &waiting_for_self_
                                              : &waiting_for_any_;
  const bool waits = matcher_->post(transfer, waiting);
  if (waits && is_far && transfer.context == Context::schedule) link_.expect_step(source);
  if (!transfer.is_unattended) return;
  if (waits && node_ && !is_far && source != rank_) node_->publish(transfer);
  if (waits && (is_far || source == COHORT_ANY_RANK) && !is_one_node_) link_.listen();
  if (!waits && node_ && node_->receiver().has_pulls()) node_->finish_pulls(progress::patience());
}

void Router::cancel(Transfer &receive) {
  const Section section(node());
  // A message that has arrived is past cancelling, even if others came before it.
  for (int polls = 0; polls < 64 && receive.is_pending() && poll_within_section(false); ++polls) continue;
  if (matcher_->withdraw(receive)) receive.complete(COHORT_TRANSFER_CANCELLED);
}

bool Router::abandon(Transfer &transfer) noexcept {
  bool is_released = true;
  while (transfer.is_pending()) {
    try {
      const Section section(node());
      if (transfer.is_pending()) is_released = transfer.holder->abandon(transfer);
      transfer.state = COHORT_TRANSFER_CANCELLED;
    } catch (...) {  // A rank has died with the queue lock, which is free now.
    }
  }
  transfer.unlink();
  return is_released;
}

const Envelope *Router::probe(int from, int tag) {
  const Section section(node());
  const auto is_missing = [&] { return matcher_->probe(from, tag) == nullptr; };
  for (int polls = 0; polls < 64 && is_missing() && poll_within_section(true); ++polls) continue;
  if (is_missing() && node_) {
    node_->receiver().take_backlogs(true);
    node_->finish_pulls(progress::patience());
  }
  return matcher_->probe(from, tag);
}

std::vector<Envelope> Router::unexpected_messages() {
  const Section section(node());
  for (int polls = 0; polls < 64 && poll_within_section(true); ++polls) continue;
  return matcher_->unexpected_messages();
}

bool Router::poll_all() {
  const Section section(node());
  return poll_within_section(false);
}

bool Router::poll_within_section(bool wants_all) {
  wants_all = wants_all || waiting_for_any_ != 0;
  bool moved = node_ && node_->poll(wants_all, progress::patience());
  moved = link_.poll(wants_envelopes(wants_all)) || moved;
  matcher_->collect_fetched();
  return moved;
}

void Router::insist() {
  if (!node_) return;
  const Section section(node());
  node_->insist(waiting_for_any_ != 0, progress::patience());
  matcher_->collect_fetched();
}

Router::Way Router::way_to(int receiver, size_t bytes, bool is_on_device) {
  if (is_on_device && bytes != 0)
    return {link_name_, "rendezvous", "the MPI is CUDA-aware, and takes the data where it lies"};
  if (receiver == rank_) return {"self", "copy", "the rank sends to itself"};
  const int neighbour = rank_in_node(receiver);
  if (neighbour == elsewhere || !node_->sender().may_reach(neighbour)) {
    const char *reason =
        neighbour == elsewhere ? "the two ranks share no memory for messages" : "/dev/shm had no room for a ring";
    return {link_name_, bytes <= InterNode::largest_eager ? "eager" : "rendezvous", reason};
  }
  if (bytes <= node_->sender().largest_eager(neighbour))
    return {"shm", "eager", "the two ranks share a node, and the message fits their ring"};
  if (node_->segment().can_reach(neighbour) && node_->segment().is_reached_by(neighbour))
    return {"shm", "single_copy", "the two ranks share a node, and either can copy the message alone"};
  return {"shm", "rendezvous",
          "the two ranks share a node, but the kernel forbids process_vm_readv, so both must take part"};
}

}  // namespace cohort::messages
