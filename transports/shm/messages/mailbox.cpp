#include "transports/shm/messages/mailbox.hpp"

#include <algorithm>

#include "transports/built_in.h"
#include "transports/common/entry.hpp"
#include "transports/shm/copy.hpp"

namespace cohort::shm {
namespace {

using transports::TransferQueue;

// Programs written for MPI count on sends up to about this size ending before their receives start.
constexpr size_t eager_bytes = size_t{64} << 10;

std::span<std::byte> buffer_of(const cohort_transfer_t &transfer) {
  return {static_cast<std::byte *>(transfer.buffer), transfer.bytes};
}

void note_match(cohort_transfer_t &receive, int sender, int tag, size_t bytes) {
  receive.peer = sender;
  receive.tag = tag;
  receive.message_bytes = bytes;
}

// The first word of a transfer's `own` is NULL in a send, and anything else in a receive.
bool is_send(const cohort_transfer_t &transfer) { return transfer.own[0] == nullptr; }

}  // namespace

Mailbox::Mailbox(const cohort_site_t &site) : peers_(static_cast<size_t>(site.size)), site_(site), attachment_(site) {}

void Mailbox::connect(int step, const void *cards, void *card, int *done) {
  const size_t region = Conduits::region_bytes(peers_.size());
  const size_t total = region * peers_.size();
  if (step == 0) {
    *static_cast<Attachment::Card *>(card) = attachment_.prepare();
    if (site_.rank == 0) attachment_.set_size(total);
  } else if (step == 1) {
    attachment_.hand_out(cards);
  } else {
    conduits_.emplace(attachment_.attach(region * static_cast<size_t>(site_.rank), region, total), site_.rank,
                      site_.size);
  }
  *done = 1;
}

void Mailbox::progress() {
  for (int rank = 0; rank < site_.size; ++rank) pull(rank, true);
}

void Mailbox::send(cohort_transfer_t *transfer) {
  transfer->own[0] = nullptr;
  peer(transfer->peer).sends.push(*transfer);
  push(transfer->peer);
}

void Mailbox::recv(cohort_transfer_t *transfer) {
  transfer->own[0] = transfer;
  if (transfer->peer != COHORT_ANY_RANK) {
    if (take_early(transfer->peer, *transfer)) return;
  } else {
    favoured_ = (favoured_ + 1) % site_.size;
    for (int i = 0; i < site_.size; ++i) {
      if (take_early((favoured_ + i) % site_.size, *transfer)) return;
    }
  }
  unmatched_.push(*transfer);
  ++receives_from(transfer->peer);
}

void Mailbox::test(cohort_transfer_t *transfer) {
  if (is_send(*transfer)) return push(transfer->peer);
  for (int i = 0; i < site_.size && transfer->peer == COHORT_ANY_RANK; ++i) pull((favoured_ + i) % site_.size);
  if (transfer->peer != COHORT_ANY_RANK && transfer->state == COHORT_TRANSFER_PENDING) pull(transfer->peer);
}

void Mailbox::cancel(cohort_transfer_t *transfer) {
  test(transfer);
  if (unmatched_.remove(*transfer)) {
    --receives_from(transfer->peer);
    transfer->state = COHORT_TRANSFER_CANCELLED;
  }
}

// A send is abandoned only when the group is broken, so it doesn't matter that its message is cut short.
void Mailbox::abandon(cohort_transfer_t *transfer) noexcept {
  if (is_send(*transfer)) {
    Peer &to = peer(transfer->peer);
    if (to.sends.front() == transfer) to.sent = 0;
    to.sends.remove(*transfer);
  } else if (unmatched_.remove(*transfer)) {
    --receives_from(transfer->peer);
  } else {
    Peer &from = peer(transfer->peer);
    from.sink = {};
    from.receiver = nullptr;
  }
  transfer->state = COHORT_TRANSFER_CANCELLED;
}

void Mailbox::push(int rank) {
  Peer &to = peer(rank);
  while (cohort_transfer_t *transfer = to.sends.front()) {
    if (!conduits_->put(rank, buffer_of(*transfer), transfer->tag, to.sent)) return;
    if (to.sent < transfer->bytes) continue;
    to.sent = 0;
    to.sends.erase(to.sends.begin());
    transfer->state = COHORT_TRANSFER_DONE;
  }
}

void Mailbox::pull(int rank, bool is_idle) {
  Peer &from = peer(rank);
  // Looking at a note before it is needed would take its line from the sender.
  while (from.is_coming || from.receives != 0 || wildcards_ != 0 || is_idle) {
    const Conduits::Note *note = conduits_->peek(rank);
    if (note == nullptr || (!from.is_coming && !begin_message(rank, *note, is_idle))) return;
    if (from.received < from.sink.size()) {
      copy_bytes(&from.sink[from.received], conduits_->fragment(rank, *note),
                 std::min<size_t>(note->length, from.sink.size() - from.received));
    }
    from.received += note->length;
    from.is_coming = from.received < note->message_bytes;
    conduits_->pop(rank);
    if (!from.is_coming && from.receiver != nullptr) {
      std::exchange(from.receiver, nullptr)->state = COHORT_TRANSFER_DONE;
      conduits_->prepare_to_answer(rank, from.received);
    }
  }
}

bool Mailbox::begin_message(int rank, const Conduits::Note &note, bool is_idle) {
  Peer &from = peer(rank);
  TransferQueue::Slot place = unmatched_.find_taker(rank, note.tag);
  // An idle rank only moves messages aside. Matching is left to the calls that the core expects it of.
  if (cohort_transfer_t *receive = TransferQueue::at(place)) {
    if (is_idle) return false;
    unmatched_.erase(place);
    --receives_from(receive->peer);
    note_match(*receive, rank, note.tag, note.message_bytes);
    from.receiver = receive;
    from.sink = buffer_of(*receive);
  } else if (is_idle && note.message_bytes > eager_bytes) {
    return false;
  } else {
    try {
      const Early &early = from.early.emplace_back(note.tag, note.message_bytes);
      from.sink = {early.data, early.bytes};
    } catch (const std::bad_alloc &) {
      // This must break the group: the call that fails here may be in the middle of a send.
      fail(COHORT_ERR_TRANSPORT, "no memory for a message of ", note.message_bytes,
           " bytes that came before its receive; start the receive earlier");
    }
  }
  from.received = 0;
  return true;
}

bool Mailbox::take_early(int rank, cohort_transfer_t &transfer) {
  Peer &from = peer(rank);
  const auto early =
      std::ranges::find_if(from.early, [&](const Early &e) { return transports::takes(transfer, rank, e.tag); });
  if (early == from.early.end()) return false;
  note_match(transfer, rank, early->tag, early->bytes);
  const bool is_whole = !from.is_coming || from.sink.data() != early->data;
  copy_bytes(buffer_of(transfer).data(), early->data,
             std::min(is_whole ? early->bytes : from.received, transfer.bytes));
  if (is_whole) {
    transfer.state = COHORT_TRANSFER_DONE;
  } else {
    from.receiver = &transfer;
    from.sink = buffer_of(transfer);
  }
  from.early.erase(early);
  return true;
}

}  // namespace cohort::shm

constinit const cohort_transport_t cohort_shm_mailbox = [] {
  using cohort::shm::Attachment;
  using cohort::shm::Mailbox;
  using Entries = cohort::transports::Entries<Mailbox>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.flags = COHORT_TRANSPORT_ONE_NODE;
  table.name = "shm";
  table.card_size = sizeof(Attachment::Card);
  table.connect_steps = Attachment::steps;
  table.open = Entries::open;
  table.connect = Entries::call<&Mailbox::connect, int, const void *, void *, int *>;
  table.close = Entries::close;
  table.progress = Entries::call<&Mailbox::progress>;
  table.send = Entries::call<&Mailbox::send, cohort_transfer_t *>;
  table.recv = Entries::call<&Mailbox::recv, cohort_transfer_t *>;
  table.test = Entries::call<&Mailbox::test, cohort_transfer_t *>;
  table.cancel = Entries::call<&Mailbox::cancel, cohort_transfer_t *>;
  table.abandon = Entries::plain<&Mailbox::abandon, cohort_transfer_t *>;
  return table;
}();
