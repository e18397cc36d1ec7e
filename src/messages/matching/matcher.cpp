#include "messages/matching/matcher.hpp"

#include <algorithm>

#include "support/assert.hpp"
#include "support/copy.hpp"
#include "support/error.hpp"
#include "support/quarantine.hpp"

namespace cohort::messages {
namespace {

void note_match(Transfer &receive, const Envelope &envelope) {
  receive.peer = envelope.source;
  receive.tag = envelope.tag;
  receive.message_bytes = envelope.bytes;
  if (receive.sink == nullptr) return;
  receive.buffer = receive.sink->buffer_for_rest(envelope);
  receive.bytes = envelope.bytes;
}

void allocate_data(Unexpected &message) {
  try {
    message.data = static_cast<std::byte *>(pool::allocate(message.envelope.bytes));
  } catch (const std::bad_alloc &) {
    fail(COHORT_ERR_TRANSPORT, "no memory for a message of ", message.envelope.bytes, " bytes from rank ",
         message.envelope.source);
  }
}

}  // namespace

size_t budget_among(int senders) {
  constexpr size_t in_all = size_t{64} << 20;
  return std::clamp(in_all / static_cast<size_t>(senders), 2 * largest_buffered, size_t{1} << 20);
}

Unexpected::~Unexpected() {
  in_all.unlink();
  if (fetch != nullptr && fetch->transfer.is_pending() && !fetch->transfer.holder->abandon(fetch->transfer)) {
    quarantine(data);
  } else if (data != nullptr) {
    pool::release(data, envelope.bytes);
  }
  if (fetch != nullptr) fetch->transfer.unlink();
}

Matcher::~Matcher() {
  while (const Unexpected::Entry *entry = all_.pop_front()) delete entry->message;
}

// Which messages come early is a matter of timing, so a program's first calls can't be counted on to fill the pool.
void Matcher::expect_messages() {
  constexpr size_t messages = 16;
  constexpr size_t most_bytes = size_t{8} << 10;
  unexpected_.make_room(4 * messages);
  posted_.make_room(messages);
  pool::stock(most_bytes, messages / 2);
  pool::stock(sizeof(Unexpected), 2 * messages);
}

bool Matcher::post(Transfer &receive, uint32_t *waiting) {
  while (const Unexpected::Entry *entry = unexpected_.front(key_of_receive(receive))) {
    Unexpected &message = *entry->message;
    if (receive.sink == nullptr || message.state != Unexpected::buffered) {
      take(message, receive);
      return false;
    }
    if (take_chunk(message, receive)) return false;
  }
  posted_.make_room(1);
  receive.give_to(*this, waiting);
  receive.order = ++posts_;
  posted_.push_back(receive);
  ++*waiting;
  if (has_wildcard(receive)) ++wildcards_;
  return true;
}

void Matcher::remove(Transfer &receive) noexcept {
  posted_.remove(receive);
  --*static_cast<uint32_t *>(receive.place);
  if (has_wildcard(receive)) --wildcards_;
  if (receive.published_as != Transfer::unpublished) publisher_->withdraw(receive);
  // It stays with the matcher until an origin takes it, in case that throws.
  receive.place = nullptr;
}

bool Matcher::withdraw(Transfer &receive) noexcept {
  const bool waits = receive.is_pending() && receive.holder == this && receive.is_linked();
  if (waits) remove(receive);
  return waits;
}

bool Matcher::abandon(Transfer &receive) noexcept {
  if (!withdraw(receive) && receive.place != nullptr)
    static_cast<Unexpected::Fetch *>(receive.place)->receive = nullptr;
  return true;
}

const Envelope *Matcher::probe(int from, int tag) const {
  const Unexpected::Entry *entry = unexpected_.front(key_of(Context::user, from, tag));
  return entry != nullptr ? &entry->message->envelope : nullptr;
}

std::vector<Envelope> Matcher::unexpected_messages() const {
  std::vector<Envelope> envelopes;
  for (const Unexpected::Entry *entry = all_.front(); entry != nullptr; entry = all_.after(*entry)) {
    if (entry->message->entries[0].is_linked()) envelopes.push_back(entry->message->envelope);
  }
  return envelopes;
}

Transfer *Matcher::find_receive(const Envelope &envelope) const {
  const auto [source, tag, context, bytes, signature] = envelope;
  Transfer *oldest = posted_.front(key_of(context, source, tag));
  if (wildcards_ != 0) {
    for (const uint64_t key : {key_of(context, source, COHORT_ANY_TAG), key_of(context, COHORT_ANY_RANK, tag),
                               key_of(context, COHORT_ANY_RANK, COHORT_ANY_TAG)}) {
      Transfer *other = posted_.front(key);
      if (other != nullptr && (oldest == nullptr || other->order < oldest->order)) oldest = other;
    }
  }
  return oldest;
}

Transfer *Matcher::match(const Envelope &envelope) {
  Transfer *oldest = find_receive(envelope);
  if (oldest == nullptr) return nullptr;
  remove(*oldest);
  note_match(*oldest, envelope);
  return oldest;
}

void Matcher::deliver(Transfer &receive, const void *data) const {
  const size_t bytes = std::min(receive.bytes, receive.message_bytes);
  if (receive.device == COHORT_NO_DEVICE) {
    copy_bytes(static_cast<std::byte *>(receive.buffer), static_cast<const std::byte *>(data), bytes);
  } else if (bytes != 0) {
    fill_device_(receive.buffer, data, bytes);
  }
  receive.complete();
}

std::unique_ptr<Unexpected> Matcher::make_unexpected(const Envelope &envelope, Origin &origin) {
  auto message = std::make_unique<Unexpected>(envelope, origin);
  unexpected_.make_room(message->entries.size());
  message->in_all.message = message.get();
  all_.push_back(message->in_all);
  return message;
}

Unexpected &Matcher::enqueue(std::unique_ptr<Unexpected> message) noexcept {
  const auto [source, tag, context, bytes, signature] = message->envelope;
  for (size_t i = 0; i < (context == Context::user ? message->entries.size() : 1); ++i) {
    Unexpected::Entry &entry = message->entries[i];
    entry.key = key_of(context, (i & 1) != 0 ? COHORT_ANY_RANK : source, (i & 2) != 0 ? COHORT_ANY_TAG : tag);
    entry.message = message.get();
    unexpected_.push_back(entry);
  }
  return *message.release();
}

Unexpected &Matcher::buffer(const Envelope &envelope, const void *data, Origin &origin) {
  std::unique_ptr<Unexpected> message = make_unexpected(envelope, origin);
  allocate_data(*message);
  copy_bytes(message->data, static_cast<const std::byte *>(data), envelope.bytes);
  message->state = Unexpected::buffered;
  return enqueue(std::move(message));
}

Unexpected *Matcher::arrive_in_chunks(const Envelope &chunk, const void *data, Origin &origin) {
  Transfer *receive = posted_.front(key_of(chunk.context, chunk.source, chunk.tag));
  if (receive == nullptr) return &buffer(chunk, data, origin);
  is_sinks_turn_ = receive->sink->takes_turns;
  if (receive->sink->take_chunk(chunk, static_cast<const std::byte *>(data))) {
    remove(*receive);
    receive->complete();
  }
  return nullptr;
}

Unexpected *Matcher::announce(const Envelope &envelope, const Handle &handle, Origin &origin) {
  Transfer *receive = match(envelope);
  if (receive != nullptr && origin.can_pull_into(*receive)) {
    origin.pull(envelope, handle, *receive);
    return nullptr;
  }
  std::unique_ptr<Unexpected> made = make_unexpected(envelope, origin);
  made->handle = handle;
  if (receive == nullptr) return &enqueue(std::move(made));
  Unexpected &message = *made.release();
  fetch(message);
  message.fetch->receive = receive;
  receive->give_to(*this, message.fetch.get());
  return nullptr;
}

void Matcher::fetch(Unexpected &message) {
  COHORT_ASSERT(message.state == Unexpected::with_sender);
  if (message.data == nullptr) allocate_data(message);
  message.fetch = std::make_unique<Unexpected::Fetch>();
  Transfer &transfer = message.fetch->transfer;
  transfer.buffer = message.data;
  transfer.bytes = message.envelope.bytes;
  transfer.completions = &fetched_;
  transfer.owner = &message;
  note_match(transfer, message.envelope);
  message.origin.pull(message.envelope, message.handle, transfer);
  message.state = Unexpected::being_fetched;
}

void Matcher::dequeue(Unexpected &message) {
  for (Unexpected::Entry &entry : message.entries) {
    if (entry.is_linked()) unexpected_.remove(entry);
  }
  message.origin.release(message);
}

// Says whether the receive has ended.
bool Matcher::take_chunk(Unexpected &chunk, Transfer &receive) {
  const bool is_last = receive.sink->take_chunk(chunk.envelope, chunk.data);
  dequeue(chunk);
  delete &chunk;
  if (is_last) receive.complete();
  return is_last;
}

void Matcher::take(Unexpected &message, Transfer &receive) {
  note_match(receive, message.envelope);
  dequeue(message);
  if (message.state == Unexpected::with_sender && !message.origin.can_pull_into(receive)) fetch(message);
  switch (message.state) {
    case Unexpected::with_sender:
      message.origin.pull(message.envelope, message.handle, receive);
      break;
    case Unexpected::buffered:
      deliver(receive, message.data);
      break;
    case Unexpected::being_fetched:
      message.fetch->receive = &receive;
      receive.give_to(*this, message.fetch.get());
      return;
  }
  delete &message;
}

void Matcher::finish_fetches() {
  while (const Transfer *transfer = fetched_.pop_front()) {
    Unexpected &message = *static_cast<Unexpected *>(transfer->owner);
    message.state = Unexpected::buffered;
    if (message.fetch->receive == nullptr) continue;
    deliver(*message.fetch->receive, message.data);
    delete &message;
  }
}

}  // namespace cohort::messages
