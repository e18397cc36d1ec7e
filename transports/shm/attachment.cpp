#include "transports/shm/attachment.hpp"

#include <unistd.h>

#include <algorithm>

#include "support/cache_line.hpp"
#include "support/error.hpp"
#include "transports/shm/floor.hpp"

namespace cohort::shm {

bool Attachment::connect(int step, const void *cards, void *card) {
  if (segment_ != nullptr) return false;
  const std::span all(static_cast<const Card *>(cards), static_cast<size_t>(site_.size));
  Card &own = *static_cast<Card *>(card);
  if (step == 0) own.offers = offer_.emplace(shape()).ids();
  if (step == 1 && !take_common_offer(all) && site_.rank != 0) own.address = descriptor_socket_.emplace().address();
  if (step == 2 && site_.rank == 0) hand_out(all, own);
  if (step == 3) attach(all[0]);
  return segment_ != nullptr;
}

bool Attachment::take_common_offer(std::span<const Card> cards) {
  for (const uint64_t id : cards[0].offers) {
    if (!std::ranges::all_of(cards, [&](const Card &card) { return Pool::includes(card.offers, id); })) continue;
    segment_ = offer_->take(id);
    break;
  }
  offer_.reset();
  return segment_ != nullptr;
}

void Attachment::hand_out(std::span<const Card> cards, Card &own) {
  file_ = create_file();
  // At most half of the free space, since later groups need /dev/shm too.
  const size_t available = std::min(room_for(file_) / 2, room_above_floor());
  own.caches = local_caches();
  own.choice = layout_.wanted_choice;
  while (layout_.extent(own.choice).total_bytes > available && own.choice > layout_.least_choice)
    own.choice = std::max(layout_.least_choice, own.choice / 2 / line_bytes * line_bytes);
  const size_t bytes = layout_.extent(own.choice).total_bytes;
  if (bytes > available) {
    fail(COHORT_ERR_TRANSPORT, "/dev/shm has only ", room_for(file_) / 1024,
         " KiB free, and the MPI needs some of that");
  }
  resize(file_, bytes);

  // A file's pages are freed only once all its ranks have dropped it from their pools, which a later group can't ask
  // of ranks that are not its members. So the pool serves only where space is plentiful.
  const bool is_worth_keeping = own.choice == layout_.wanted_choice && bytes <= available / (2 * own.offers.size());
  own.id = is_worth_keeping ? random_word() : 0;
  for (const Card &card : cards.subspan(1)) DescriptorSocket::post(file_, card.address);
}

void Attachment::attach(const Card &first) {
  const FileDescriptor file = site_.rank == 0 ? std::move(file_) : descriptor_socket_->take();
  descriptor_socket_.reset();
  const Extent extent = layout_.extent(first.choice);
  // Rank 0 also takes what lies before its part.
  const size_t begin = site_.rank == 0 ? 0 : extent.own_offset;
  reserve(file, begin, extent.own_offset + extent.own_bytes - begin);
  auto made = std::make_unique<Segment>();
  made->shape = shape();
  made->id = first.id;
  made->choice = first.choice;
  made->caches = first.caches;
  made->owner = this_process();
  made->reserved_bytes = extent.own_bytes;
  made->mapping.emplace(file, extent.total_bytes);
  segment_ = std::move(made);
}

size_t page_bytes() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

}  // namespace cohort::shm
