// The shared memory through which the ranks of a node send messages. Each rank has a region:
//
//   Inbox | where each sender's ring to this rank lies | this rank's rings to others, in the order of their first use
//
// The file is sparse. A ring takes its pages when it is first used, so pairs that never talk cost nothing.
#pragma once

#include <atomic>
#include <vector>

#include "transports/shm/attachment.hpp"
#include "transports/shm/liveness.hpp"
#include "transports/shm/messages/ring.hpp"

namespace cohort::shm {

// What a rank shows to the others of its node.
struct Inbox {
  // Others write these, seldom, and the owner polls them.
  alignas(apart) std::atomic<uint32_t> rings;  // how many senders have made one, or have failed to
  std::atomic<uint32_t> doorbell;              // a sender is waiting for the owner to empty its ring
  std::atomic<uint32_t> done_flags_set;        // counts the writes to RemoteData::done_flag
  std::atomic<uint32_t> deliveries;            // counts the posted receives that senders have filled

  // 0, or 1 + the rank that may touch the owner's posted receives and backlogs.
  alignas(apart) std::atomic<uint32_t> queue_lock;

  // The owner's table of posted receives, in its own memory. They change only under the queue lock.
  alignas(apart) std::atomic<uint64_t> posted_count;  // ever
  uint64_t posted_address;
  uint64_t posted_entries;

  alignas(apart) ProcessId owner;
  // The owner's memory holds `token` at `token_address`. A process number alone may name another process in the
  // reader's PID namespace.
  int64_t process;
  uint64_t token, token_address;
  std::atomic<bool> is_confined;          // the kernel has refused it such a copy
  std::atomic<bool> has_abandoned_sends;  // so its buffers may no longer hold what it announced
};

class MessageSegment {
 public:
  enum class Access { done, refused, bad_address };

  explicit MessageSegment(const cohort_site_t &site);

  // As a transport's entries.
  const cohort_site_t &site() const { return site_; }
  void connect(int step, const void *cards, void *card, int *done);

  int rank() const { return site_.rank; }
  int size() const { return site_.size; }
  Inbox &inbox(int of) const { return *reinterpret_cast<Inbox *>(memory_ + static_cast<size_t>(of) * region_bytes_); }

  // Once for each receiver. NULL if /dev/shm has no room; the receiver then expects this rank's messages on the link.
  RingHeader *make_ring(int receiver);
  // Of the ring that it would make now.
  size_t next_largest_payload() const;
  // NULL unless the sender has made one.
  RingHeader *ring_from(int sender) const;
  bool has_failed_to_make_ring(int sender) const {
    return ring_place(rank(), sender).load(std::memory_order_relaxed) == no_room;
  }

  // Copies between this process's memory and another rank's, with process_vm_readv and process_vm_writev. Containers
  // often forbid those, which only trying shows. After one refusal a rank is not tried again.
  bool can_reach(int other);
  // As far as that is known.
  bool is_reached_by(int other) const { return !inbox(other).is_confined.load(std::memory_order_relaxed); }
  Access read(int other, void *to, uint64_t from, size_t bytes) { return copy(other, to, from, bytes, false); }
  Access write(int other, uint64_t to, const void *from, size_t bytes) {
    return copy(other, const_cast<void *>(from), to, bytes, true);
  }

 private:
  enum class Reach : uint8_t { untried, works, refused };
  static constexpr uint32_t no_room = UINT32_MAX;

  size_t inbox_bytes() const;
  size_t region_bytes(size_t budget) const;
  size_t next_buffer_bytes() const;
  Attachment::Extent extent(size_t budget) const;
  void open_inbox();
  std::byte *own_region() const { return reinterpret_cast<std::byte *>(&inbox(rank())); }
  bool reserve_up_to(size_t end);
  // In pages from the start of the sender's region, or 0, or `no_room`.
  std::atomic<uint32_t> &ring_place(int receiver, int sender) const {
    return reinterpret_cast<std::atomic<uint32_t> *>(&inbox(receiver) + 1)[sender];
  }
  Access copy(int other, void *local, uint64_t remote, size_t bytes, bool writes);

  const cohort_site_t &site_;
  Attachment attachment_;
  std::byte *memory_ = nullptr;
  size_t budget_ = 0;  // for the pooled buffers of a rank's large rings
  size_t region_bytes_ = 0;
  size_t used_bytes_ = 0;  // of this rank's region
  size_t rings_made_ = 0;
  uint64_t token_ = 0;
  std::vector<Reach> reach_;
};

}  // namespace cohort::shm
