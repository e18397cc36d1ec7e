#include "messages/intra_node/posted_table.hpp"

#include <algorithm>

namespace cohort::messages {

using Access = shm::MessageSegment::Access;

void PostedTable::grow() {
  const size_t size = std::max(size_t{8}, 2 * entries_.size());
  unused_.reserve(size);
  receives_.resize(size);
  const size_t old_size = entries_.size();
  entries_.resize(size);
  for (size_t index = size; index-- > old_size;) unused_.push_back(static_cast<uint32_t>(index));
  inbox_.posted_address = reinterpret_cast<uintptr_t>(entries_.data());
}

void PostedTable::publish(Transfer &receive) {
  if (unused_.empty()) [[unlikely]]
    grow();
  const uint32_t index = receive.published_as = unused_.back();
  unused_.pop_back();
  entries_[index] = {
      receive.order,   reinterpret_cast<uintptr_t>(receive.buffer),
      receive.bytes,   receive.signature,
      receive.peer,    receive.tag,
      receive.context, receive.device == COHORT_NO_DEVICE ? PostedEntry::posted : PostedEntry::on_device};
  receives_[index] = &receive;
  inbox_.posted_entries = std::max<uint64_t>(inbox_.posted_entries, index + 1);
  inbox_.posted_count.store(++published_, std::memory_order_relaxed);
}

void PostedTable::withdraw(Transfer &receive) noexcept {
  const uint32_t index = std::exchange(receive.published_as, Transfer::unpublished);
  COHORT_ASSERT(receives_[index] == &receive && inbox_.queue_lock.load(std::memory_order_relaxed) != 0);
  entries_[index].state = PostedEntry::unused;
  unused_.push_back(index);
  // An empty table may be destroyed, so senders must not read it.
  if (is_empty()) inbox_.posted_entries = 0;
}

void PostedTable::complete_filled() noexcept {
  seen_deliveries_ = inbox_.deliveries.load(std::memory_order_relaxed);
  for (size_t index = 0; index < inbox_.posted_entries; ++index) {
    const PostedEntry entry = entries_[index];
    if (entry.state != PostedEntry::filled) continue;
    Transfer &receive = *receives_[index];
    if (receive.sink != nullptr && !receive.sink->note_written_rest(entry.bytes)) {
      withdraw(receive);
      continue;
    }
    matcher_.withdraw(receive);
    receive.peer = entry.peer;
    receive.tag = entry.tag;
    receive.message_bytes = entry.bytes;
    receive.complete();
  }
}

RemotePostedTable::RemotePostedTable(shm::MessageSegment &segment, int receiver)
    : segment_(segment), receiver_(receiver), entries_(segment.inbox(receiver).posted_entries) {
  if (segment.read(receiver, entries_.data(), segment.inbox(receiver).posted_address,
                   entries_.size() * sizeof(PostedEntry)) != Access::done)
    return;
  const int own_rank = segment.site().group_ranks[segment.rank()];
  for (uint32_t index = 0; index < entries_.size(); ++index) {
    const PostedEntry &entry = entries_[index];
    const bool waits = entry.state == PostedEntry::posted || entry.state == PostedEntry::on_device;
    if (waits && (entry.peer == own_rank || entry.peer == COHORT_ANY_RANK)) waiting_.push_back(index);
  }
  std::ranges::sort(waiting_, {}, [&](uint32_t index) { return entries_[index].order; });
}

RemotePostedTable::Outcome RemotePostedTable::deliver(const Envelope &envelope, const void *data, size_t chunk_bytes) {
  const auto is_filled = [&](uint32_t index) { return entries_[index].state == PostedEntry::filled; };
  while (first_waiting_ < waiting_.size() && is_filled(waiting_[first_waiting_])) ++first_waiting_;
  if (first_waiting_ == waiting_.size()) return Outcome::left_to_receiver;
  // Signatures repeat in the end. An older receive with the same one has chunks in the ring, and so no room for this.
  const bool is_rest = envelope.context == Context::exchange;
  const auto found =
      std::find_if(waiting_.begin() + static_cast<ptrdiff_t>(first_waiting_), waiting_.end(), [&](uint32_t index) {
        const PostedEntry &entry = entries_[index];
        return !is_filled(index) && entry.context == envelope.context &&
               takes(entry.peer, entry.tag, envelope.source, envelope.tag) &&
               (!is_rest ||
                (signatures_agree(entry.signature, envelope.signature) && chunk_bytes + envelope.bytes <= entry.bytes));
      });
  if (found == waiting_.end()) return Outcome::unmatched;

  PostedEntry &entry = entries_[*found];
  const uint64_t address = entry.address + (is_rest ? entry.bytes - envelope.bytes : 0);
  if (entry.state == PostedEntry::on_device || (data == nullptr && envelope.bytes != 0) ||
      segment_.write(receiver_, address, data, std::min<size_t>(entry.bytes, envelope.bytes)) != Access::done) {
    return Outcome::left_to_receiver;
  }
  entry.bytes = envelope.bytes;
  entry.peer = envelope.source;
  entry.tag = envelope.tag;
  entry.state = PostedEntry::filled;
  shm::Inbox &inbox = segment_.inbox(receiver_);
  if (segment_.write(receiver_, inbox.posted_address + *found * sizeof entry, &entry, sizeof entry) != Access::done)
    return Outcome::left_to_receiver;
  inbox.deliveries.fetch_add(1, std::memory_order_relaxed);
  return Outcome::delivered;
}

}  // namespace cohort::messages
