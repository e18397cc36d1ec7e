#include "messages/intra_node/receiver.hpp"

#include <algorithm>
#include <bit>

#include "support/caches.hpp"

namespace cohort::messages {
namespace {

using shm::Descriptor;
using Access = shm::MessageSegment::Access;

constexpr size_t KiB = 1024;
// Up to here one system call costs less than asking for a stream and waiting for a sender that may be away.
constexpr size_t largest_read_at_once = 8 * KiB;
// A stream of smaller fragments than these is slower than the kernel's copy.
constexpr size_t least_useful_fragment = 8 * KiB;
// Below this the second system call costs more than half of the copy.
constexpr size_t least_split = 256 * KiB;
// Long enough to hide the system call, and short enough that a sender that comes back can still help.
constexpr size_t read_piece_bytes = 256 * KiB;

}  // namespace

NodeReceiver::NodeReceiver(shm::MessageSegment &segment, Matcher &matcher, NodeSender &sender, EnvelopeSink *link)
    : segment_(segment),
      inbox_(segment.inbox(segment.rank())),
      matcher_(matcher),
      sender_(sender),
      link_(link),
      budget_(budget_among(segment.size())),
      peers_(static_cast<size_t>(segment.size())) {
  senders_.reserve(peers_.size());
  for (size_t rank = 0; rank < peers_.size(); ++rank) {
    peers_[rank].rank = static_cast<int>(rank);
    peers_[rank].group_rank = segment.site().group_ranks[rank];
  }
}

NodeReceiver::Peer &NodeReceiver::peer_of(int group_rank) {
  return *std::ranges::lower_bound(peers_, group_rank, {}, &Peer::group_rank);
}

// ---- Rings ----

void NodeReceiver::find_new_rings() {
  matcher_.expect_messages();
  known_rings_ = inbox_.rings.load(std::memory_order_acquire);
  for (Peer &from : peers_) {
    if (from.ring) continue;
    if (shm::RingHeader *ring = segment_.ring_from(from.rank)) {
      from.ring = shm::RingReader(*ring);
      senders_.push_back(&from);
    }
    is_bypassed_ = is_bypassed_ || segment_.has_failed_to_make_ring(from.rank);
  }
}

bool NodeReceiver::poll(bool wants_all) {
  if (inbox_.rings.load(std::memory_order_relaxed) != known_rings_) [[unlikely]]
    find_new_rings();
  bool moved = false;
  if (wants_all) {
    favoured_ = favoured_ + 1 < senders_.size() ? favoured_ + 1 : 0;
    for (size_t i = 0; i < senders_.size(); ++i)
      moved = drain(*senders_[(favoured_ + i) % senders_.size()], true) || moved;
  } else {
    // Looking at a descriptor before it is needed would take its line from the sender.
    for (Peer *from : senders_) moved = (from->waiting != 0 && drain(*from, false)) || moved;
  }
  return moved;
}

// One pass reaches all that the ring held as it began, and a sender that keeps filling it can't prolong the pass.
bool NodeReceiver::drain(Peer &from, bool wants_all, const Pull *stream) {
  const auto wants_more = [&] {
    return wants_all || from.waiting != 0 || (stream != nullptr && stream->streamed < stream->bytes);
  };
  uint32_t taken = 0;
  for (; taken < shm::RingHeader::length && wants_more(); ++taken) {
    const Descriptor *descriptor = from.ring.peek();
    if (descriptor == nullptr) break;
    shm::RingWriter *const opposite = sender_.ring_to(from.rank);
    Unexpected *announced = nullptr;
    if (descriptor->kind == Descriptor::eager || descriptor->kind == Descriptor::chunk) {
      const Envelope envelope = envelope_of(*descriptor, from.group_rank);
      if (opposite != nullptr) opposite->prepare_for(descriptor->kind == Descriptor::eager ? envelope.bytes : 0);
      if (Unexpected *message = matcher_.arrive(envelope, from.ring.data_of(*descriptor, opposite), *this))
        charge(from, *message);
    } else if (descriptor->kind == Descriptor::fragment) {
      accept_fragment(from, *descriptor);
    } else {
      announced = accept_announcement(from, *descriptor);
    }
    from.ring.pop(opposite);
    if (announced != nullptr) consider_buffering(from, announced);
    // A stream must be read to its end: see advance_pull.
    if (matcher_.is_sinks_turn() && !wants_all && stream == nullptr) return true;
  }
  return taken != 0;
}

// Gives a rendezvous message that no receive has matched.
Unexpected *NodeReceiver::accept_announcement(Peer &from, const Descriptor &descriptor) {
  const Handle handle{descriptor.remote.id, descriptor.remote.address, descriptor.remote.done_flag};
  if (descriptor.kind == Descriptor::via_link) link_->accept(envelope_of(descriptor, from.group_rank), handle);
  return descriptor.kind == Descriptor::rendezvous
             ? matcher_.announce(envelope_of(descriptor, from.group_rank), handle, *this)
             : nullptr;
}

void NodeReceiver::consider_buffering(Peer &from, Unexpected *message) {
  if (message == nullptr || message->envelope.bytes > largest_buffered || from.buffered_bytes >= budget_) return;
  matcher_.fetch(*message);
  charge(from, *message);
}

void NodeReceiver::charge(Peer &from, Unexpected &message) {
  message.cost = cost_of(message.envelope.bytes);
  from.ring.header().buffered_bytes.store(from.buffered_bytes += message.cost, std::memory_order_relaxed);
}

void NodeReceiver::release(const Unexpected &message) {
  Peer &from = peer_of(message.envelope.source);
  COHORT_ASSERT(from.buffered_bytes >= message.cost);
  from.ring.header().buffered_bytes.store(from.buffered_bytes -= message.cost, std::memory_order_relaxed);
}

void NodeReceiver::take_backlogs(bool wants_all) {
  for (Peer *from : senders_) {
    shm::RingHeader &ring = from->ring.header();
    if ((!wants_all && from->waiting == 0) || ring.backlog_count.load(std::memory_order_relaxed) == 0) continue;
    pool::Vector<std::array<std::byte, sizeof(Descriptor)>> backlog;
    if (const QueueLock::OfPeer lock(segment_, from->rank); lock) {
      // What the ring holds comes first. The sender adds to it only under the lock, as long as it has a backlog.
      if (from->ring.peek() != nullptr) continue;
      backlog.resize(ring.backlog_count.load(std::memory_order_relaxed));
      if (segment_.read(from->rank, backlog.data(), ring.backlog_address, backlog.size() * sizeof(Descriptor)) !=
          Access::done)
        continue;
      ring.backlog_count.store(0, std::memory_order_relaxed);
    }
    for (const auto &bytes : backlog)
      consider_buffering(*from, accept_announcement(*from, std::bit_cast<Descriptor>(bytes)));
  }
}

// ---- Pulls ----

void NodeReceiver::pull(const Envelope &envelope, const Handle &handle, Transfer &receive) {
  Peer &from = peer_of(envelope.source);
  const size_t bytes = std::min(receive.bytes, envelope.bytes);
  Pull &added = from.pulls.emplace_back(Pull{&receive, {handle[0], handle[1], handle[2]}, 0, bytes, bytes});
  receive.give_to(*this, &added);
  if (!from.is_linked()) pulling_.push_back(from);
}

bool NodeReceiver::abandon(Transfer &receive) noexcept {
  static_cast<Pull *>(receive.place)->receive = nullptr;
  return true;
}

// The fragments of a message that this rank has finished by reading are dropped.
void NodeReceiver::accept_fragment(Peer &from, const Descriptor &fragment) {
  if (from.pulls.empty() || from.pulls.front().remote.id != fragment.remote.id) return;
  Pull &current = from.pulls.front();
  COHORT_ASSERT(current.is_requested && current.streamed + fragment.bytes <= current.bytes);
  if (current.receive != nullptr) {
    std::byte *const to = static_cast<std::byte *>(current.receive->buffer) + current.streamed;
    const std::byte *const data = from.ring.data_of(fragment, sender_.ring_to(from.rank));
    if (current.bytes < local_caches().uncached_result) {
      copy_bytes(to, data, fragment.bytes);
    } else {
      copy_past_caches(to, data, fragment.bytes);
      finish_copies();
    }
  }
  current.streamed += fragment.bytes;
  current.fruitless_polls = 0;
}

bool NodeReceiver::advance_pulls(unsigned patience, bool has_moved) {
  bool can_go_on = false;
  for (Peer *from = pulling_.front(); from != nullptr;) {
    can_go_on = advance_pull(*from, patience, has_moved) || can_go_on;
    Peer &advanced = *std::exchange(from, pulling_.after(*from));
    if (advanced.pulls.empty()) advanced.unlink();
  }
  return can_go_on;
}

// Says whether calling again would get anywhere without the sender.
bool NodeReceiver::advance_pull(Peer &from, unsigned patience, bool has_moved) {
  Pull &current = from.pulls.front();
  if (current.receive == nullptr) return false;
  const bool can_read = current.can_read && segment_.can_reach(from.rank);
  if (!current.is_requested && current.streamed < current.read_from) {
    const bool streams_well = patience != 0 && current.bytes > largest_read_at_once &&
                              from.ring.header().buffer_bytes >= least_useful_fragment;
    const bool may_split = can_read && patience != 0 && current.read_from == current.bytes &&
                           current.bytes >= least_split && !sender_.is_busy();
    if (may_split && from.ring.room_for_replies() != 0) {
      split(from, current);
    } else if ((streams_well || !can_read) && from.ring.room_for_replies() >= 2) {
      // A requested stream may end on the sender's side at any time, and its done flag then serves another message. So
      // the replies must have room for its end too.
      from.ring.header().request.store(current.remote.id, std::memory_order_relaxed);
      from.ring.reply({shm::Reply::stream, current.remote.id, current.bytes});
      current.is_requested = true;
    } else if (can_read) {
      read_piece(from, current, SIZE_MAX);
    }
  } else if (can_read && current.streamed < current.read_from) {
    // A sender that is there takes the request at once. One that came later would only repeat this rank's work.
    if (current.streamed == 0 && current.fruitless_polls == patience / 4 &&
        from.ring.header().take_request(current.remote.id)) {
      current.is_requested = false;
      read_piece(from, current, SIZE_MAX);
    } else if (current.fruitless_polls >= patience) {
      read_piece(from, current, read_piece_bytes);
    } else if (!has_moved) {
      ++current.fruitless_polls;
    }
  }
  // If the sender finished its stream during a read, it may have reused the buffer. But then all of the stream is in
  // the ring, and overwrites what was read.
  if (current.is_requested) drain(from, false, &current);
  if (current.streamed < current.read_from) return can_read;

  // The receive lasts until the sender can be told, since the program may never call again once it has ended.
  const bool has_sender_finished = current.is_requested && current.streamed == current.bytes;
  if (!has_sender_finished && !report_finished(from, current.remote)) return false;
  current.receive->complete();
  from.pulls.pop_front();
  return !from.pulls.empty();
}

void NodeReceiver::split(Peer &from, Pull &current) {
  using shm::RingHeader;
  std::atomic<uint64_t> &offer = from.ring.header().offer;
  const size_t half = current.bytes / 2;
  offer.store(current.remote.id, std::memory_order_release);
  from.ring.reply({shm::Reply::write, current.remote.id, half, reinterpret_cast<uintptr_t>(current.receive->buffer)});
  read_piece(from, current, current.bytes - half);
  uint64_t state = current.remote.id;
  if (offer.compare_exchange_strong(state, RingHeader::no_offer, std::memory_order_acquire))
    return read_piece(from, current, SIZE_MAX);
  wait_for_copy(segment_, [&] {
    return offer.load(std::memory_order_acquire) == RingHeader::being_written ? from.rank : COHORT_NO_RANK;
  });
  if (offer.load(std::memory_order_relaxed) == RingHeader::written && current.read_from == half) current.read_from = 0;
}

void NodeReceiver::read_piece(Peer &from, Pull &current, size_t most_bytes) {
  const size_t bytes = std::min(most_bytes, current.read_from - current.streamed);
  const size_t offset = current.read_from - bytes;
  const Access access = segment_.read(from.rank, static_cast<std::byte *>(current.receive->buffer) + offset,
                                      current.remote.address + offset, bytes);
  // Pairs with the sender's fences: whoever has read a reused buffer also sees why it was reused.
  std::atomic_thread_fence(std::memory_order_acquire);
  // A sender that has given up has broken the group, and the wait will hear why.
  if (access == Access::done && !segment_.inbox(from.rank).has_abandoned_sends.load()) {
    current.read_from = offset;
  } else {
    current.can_read = false;
  }
}

// The sender may be away while the replies fill up, and this rank may be away by the time that it waits.
bool NodeReceiver::report_finished(Peer &from, const shm::RemoteData &remote) {
  if (from.ring.room_for_replies() != 0) {
    from.ring.reply({shm::Reply::finished, remote.id});
    return true;
  }
  if (segment_.write(from.rank, remote.done_flag, &remote.id, sizeof remote.id) != Access::done) return false;
  segment_.inbox(from.rank).done_flags_set.fetch_add(1, std::memory_order_release);
  return true;
}

}  // namespace cohort::messages
