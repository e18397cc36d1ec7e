// The program's messages between the ranks of one node: matching, over conduits.
#pragma once

#include <list>
#include <optional>

#include "support/pool.hpp"
#include "transports/common/transfer_queue.hpp"
#include "transports/shm/attachment.hpp"
#include "transports/shm/messages/conduits.hpp"

namespace cohort::shm {

// A message flows straight into its receive. One that has none stays in its conduit and holds up its sender, unless a
// receive could be for a later message, or it is small and this rank is idle. Then it is moved aside.
class Mailbox {
 public:
  explicit Mailbox(const cohort_site_t &site);

  const cohort_site_t &site() const { return site_; }

  void connect(int step, const void *cards, void *card, int *done);
  void progress();
  void send(cohort_transfer_t *transfer);
  void recv(cohort_transfer_t *transfer);
  void test(cohort_transfer_t *transfer);
  void cancel(cohort_transfer_t *transfer);
  void abandon(cohort_transfer_t *transfer) noexcept;

 private:
  // A message that came before its receive. It matches none of the unmatched ones.
  struct Early {
    Early(int tag, size_t bytes) : tag(tag), bytes(bytes), data(static_cast<std::byte *>(pool::allocate(bytes))) {}
    Early(const Early &) = delete;
    ~Early() { pool::release(data, bytes); }

    int tag;
    size_t bytes;
    std::byte *data;
  };

  struct Peer {
    transports::TransferQueue sends;  // the first may be under way,
    size_t sent = 0;                  // with so many bytes

    std::list<Early, pool::Allocator<Early>> early;
    size_t receives = 0;  // unmatched ones that name this peer

    // The message that is coming in.
    bool is_coming = false;
    size_t received = 0;
    std::span<std::byte> sink;              // what lies beyond is dropped
    cohort_transfer_t *receiver = nullptr;  // NULL if it is the last of the early ones, or was abandoned
  };

  Peer &peer(int rank) { return peers_[static_cast<size_t>(rank)]; }
  size_t &receives_from(int rank) { return rank == COHORT_ANY_RANK ? wildcards_ : peer(rank).receives; }
  void push(int rank);
  void pull(int rank, bool is_idle = false);
  bool begin_message(int rank, const Conduits::Note &note, bool is_idle);
  bool take_early(int rank, cohort_transfer_t &transfer);

  std::optional<Conduits> conduits_;
  std::vector<Peer> peers_;
  transports::TransferQueue unmatched_;
  size_t wildcards_ = 0;  // unmatched receives from any rank
  int favoured_ = 0;      // by such receives. It moves on, so that no sender starves.
  const cohort_site_t &site_;
  Attachment attachment_;
};

}  // namespace cohort::shm
