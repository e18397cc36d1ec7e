#include "transports/shm/messages/message_segment.hpp"

#include <sys/random.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <new>

#include "transports/built_in.h"
#include "transports/common/entry.hpp"
#include "transports/shm/floor.hpp"

namespace cohort::shm {
namespace {

constexpr size_t KiB = 1024;
// A rank's first partners get large rings, which share the budget. A stencil has at most 26.
constexpr size_t large_rings = 32;
constexpr size_t full_budget = 1152 * KiB;
// A large ring has its pooled buffers, and as much as one more in its payload area.
constexpr size_t parts_of_a_large_ring = RingHeader::buffers + 1;
constexpr size_t largest_buffer = 32 * KiB;
// The MPI takes its pages of /dev/shm as it goes, and dies if there are none.
constexpr size_t left_free_by_a_large_ring = 16384 * KiB;
constexpr size_t left_free_by_any_ring = 1024 * KiB;

size_t small_ring_bytes() { return round_up(sizeof(RingHeader) + 2 * KiB, page_bytes()); }

size_t free_bytes() {
  struct statvfs space {};
  // A tmpfs with no limit has no blocks to count.
  return statvfs("/dev/shm", &space) != 0 || space.f_blocks == 0 ? SIZE_MAX : space.f_bavail * space.f_frsize;
}

// Touching a page of a full file system raises SIGBUS, but a system call that writes to it fails with EFAULT. Unlike
// fallocate, this needs no open file, of which a process with thousands of groups would run out.
bool take_pages(std::byte *memory, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += page_bytes()) {
    if (getrandom(memory + offset, 1, 0) != 1) return false;
  }
  return true;
}

}  // namespace

MessageSegment::MessageSegment(const cohort_site_t &site)
    : site_(site),
      attachment_(site, {Segment::messages, full_budget, 0, [this](size_t budget) { return extent(budget); }}),
      reach_(static_cast<size_t>(site.size)) {}

size_t MessageSegment::inbox_bytes() const {
  return round_up(sizeof(Inbox) + reach_.size() * sizeof(uint32_t), page_bytes());
}

size_t MessageSegment::region_bytes(size_t budget) const {
  const size_t others = reach_.size() - 1;
  return inbox_bytes() + others * small_ring_bytes() +
         round_up(std::min(budget, others * parts_of_a_large_ring * largest_buffer), page_bytes());
}

Attachment::Extent MessageSegment::extent(size_t budget) const {
  return {region_bytes(budget) * static_cast<size_t>(rank()), inbox_bytes(), region_bytes(budget) * reach_.size()};
}

void MessageSegment::connect(int step, const void *cards, void *card, int *done) {
  if (attachment_.connect(step, cards, card)) open_inbox();
  *done = 1;
}

void MessageSegment::open_inbox() {
  token_ = random_word();
  memory_ = attachment_.memory();
  budget_ = attachment_.segment().choice;
  region_bytes_ = region_bytes(budget_);
  used_bytes_ = inbox_bytes();
  Inbox &own = *new (&inbox(rank())) Inbox{};
  for (int sender = 0; sender < size(); ++sender) ring_place(rank(), sender).store(0, std::memory_order_relaxed);
  own.owner = attachment_.segment().owner;
  own.process = getpid();
  own.token = token_;
  own.token_address = reinterpret_cast<uintptr_t>(&token_);
  // A seccomp filter forbids the call even on oneself.
  can_reach(rank());
}

size_t MessageSegment::next_buffer_bytes() const {
  if (rings_made_ >= large_rings || free_bytes() < left_free_by_a_large_ring || room_above_floor() < full_budget)
    return 0;
  const size_t share = budget_ / std::min(reach_.size() - 1, large_rings) / parts_of_a_large_ring;
  return std::min(share, largest_buffer) / page_bytes() * page_bytes();
}

size_t MessageSegment::next_largest_payload() const {
  const size_t buffer_bytes = next_buffer_bytes();
  return largest_payload(small_ring_bytes() - sizeof(RingHeader) + buffer_bytes, buffer_bytes);
}

// A segment from the pool has some pages already.
bool MessageSegment::reserve_up_to(size_t end) {
  size_t &reserved = attachment_.segment().reserved_bytes;
  if (end <= reserved) return true;
  const size_t bytes = end - reserved;
  if (free_bytes() < left_free_by_any_ring || room_above_floor() < bytes || !take_pages(own_region() + reserved, bytes))
    return false;
  reserved = end;
  return true;
}

RingHeader *MessageSegment::make_ring(int receiver) {
  const size_t buffer_bytes = next_buffer_bytes();
  const size_t bytes = small_ring_bytes() + parts_of_a_large_ring * buffer_bytes;
  COHORT_ASSERT(used_bytes_ + bytes <= region_bytes_);
  RingHeader *ring = nullptr;
  uint32_t place = no_room;
  if (reserve_up_to(used_bytes_ + bytes)) {
    ring = new (own_region() + used_bytes_) RingHeader{};
    ring->payload_bytes = static_cast<uint32_t>(small_ring_bytes() - sizeof(RingHeader) + buffer_bytes);
    ring->buffer_bytes = static_cast<uint32_t>(buffer_bytes);
    place = static_cast<uint32_t>(used_bytes_ / page_bytes());
    used_bytes_ += bytes;
    ++rings_made_;
  }
  ring_place(receiver, rank()).store(place, std::memory_order_release);
  inbox(receiver).rings.fetch_add(1, std::memory_order_release);
  return ring;
}

RingHeader *MessageSegment::ring_from(int sender) const {
  const uint32_t place = ring_place(rank(), sender).load(std::memory_order_acquire);
  if (place == 0 || place == no_room) return nullptr;
  return reinterpret_cast<RingHeader *>(reinterpret_cast<std::byte *>(&inbox(sender)) + place * page_bytes());
}

bool MessageSegment::can_reach(int other) {
  Reach &reach = reach_[static_cast<size_t>(other)];
  if (reach == Reach::untried) {
    reach = Reach::works;
    uint64_t token = 0;
    if (read(other, &token, inbox(other).token_address, sizeof token) != Access::done || token != inbox(other).token)
      reach = Reach::refused;
  }
  return reach == Reach::works;
}

MessageSegment::Access MessageSegment::copy(int other, void *local, uint64_t remote, size_t bytes, bool writes) {
  if (!can_reach(other)) return Access::refused;
  const auto process = static_cast<pid_t>(inbox(other).process);
  // The kernel moves less than 2 GiB at a time.
  for (size_t done = 0; done < bytes;) {
    const iovec here{static_cast<std::byte *>(local) + done, bytes - done};
    const iovec there{reinterpret_cast<void *>(remote + done), bytes - done};  // NOLINT(performance-no-int-to-ptr)
    const ssize_t moved =
        writes ? process_vm_writev(process, &here, 1, &there, 1, 0) : process_vm_readv(process, &here, 1, &there, 1, 0);
    if (moved < 0 && errno != EFAULT) {
      reach_[static_cast<size_t>(other)] = Reach::refused;
      if (errno != ESRCH) inbox(rank()).is_confined.store(true, std::memory_order_relaxed);
      return Access::refused;
    }
    if (moved <= 0) return Access::bad_address;
    done += static_cast<size_t>(moved);
  }
  return Access::done;
}

}  // namespace cohort::shm

constinit const cohort_transport_t cohort_shm_message_segment = [] {
  using cohort::shm::Attachment;
  using cohort::shm::MessageSegment;
  using Entries = cohort::transports::Entries<MessageSegment>;
  cohort_transport_t table{};
  table.struct_size = sizeof table;
  table.abi = COHORT_TRANSPORT_ABI;
  table.flags = COHORT_TRANSPORT_ONE_NODE;
  table.name = "shm";
  table.card_size = sizeof(Attachment::Card);
  table.connect_steps = Attachment::steps;
  table.open = Entries::open;
  table.connect = Entries::call<&MessageSegment::connect, int, const void *, void *, int *>;
  table.close = Entries::close;
  return table;
}();
