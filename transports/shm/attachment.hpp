// The steps by which a site's ranks come to share one file.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "cohort_transport.h"
#include "support/caches.hpp"
#include "support/spares.hpp"
#include "transports/shm/descriptor_socket.hpp"
#include "transports/shm/liveness.hpp"

namespace cohort::shm {

// One rank's mapping of a shared file.
struct Segment : Spare {
  enum Use { collectives, messages };

  size_t choice = 0;  // the number that fixes the file's layout, such as the size of a slot
  Caches caches;      // rank 0's, since all ranks must cut their data alike
  ProcessId owner{};
  size_t reserved_bytes = 0;  // from the start of this rank's region
  std::optional<Mapping> mapping;
};

// Making a file, passing it around and taking its pages costs fifty times what the MPI takes for a communicator. So the
// ranks first offer the segments that they have left from closed links, and take one that all of them offer. Otherwise
// rank 0 creates a file, and each other rank receives its file descriptor through a socket.
//
// These are the steps of a transport's `connect`, so all ranks have finished one before any starts the next.
class Attachment {
 public:
  using Pool = Spares<Segment, 12>;
  struct Card {
    Pool::Ids offers;
    DescriptorSocket::Address address;
    uint64_t id;  // these three on rank 0's card
    size_t choice;
    Caches caches;
  };
  static constexpr int steps = 4;

  // The file's size, and the pages that this rank reserves at once, which puts them in its NUMA node.
  struct Extent {
    size_t own_offset, own_bytes, total_bytes;
  };
  // Where space is short, rank 0 halves the choice until the file fits, but not below the least.
  struct Layout {
    Segment::Use use;
    size_t wanted_choice, least_choice;
    std::function<Extent(size_t choice)> extent;
  };

  Attachment(const cohort_site_t &site, Layout layout) : site_(site), layout_(std::move(layout)) {}
  ~Attachment() { Pool::release(std::move(segment_)); }

  // Says whether this step has attached the segment. It may hold what an earlier link left, so each rank must then
  // prepare its own part.
  bool connect(int step, const void *cards, void *card);

  Segment &segment() const { return *segment_; }
  std::byte *memory() const { return segment_->mapping->data(); }

 private:
  Spare::Shape shape() const { return {site_.rank, site_.size, layout_.use}; }
  bool take_common_offer(std::span<const Card> cards);
  void hand_out(std::span<const Card> cards, Card &own);
  void attach(const Card &first);

  const cohort_site_t &site_;
  Layout layout_;
  Pool pool_;
  std::unique_ptr<Segment> segment_;
  // During set-up.
  std::optional<Pool::Offer> offer_;
  FileDescriptor file_;
  std::optional<DescriptorSocket> descriptor_socket_;
};

size_t page_bytes();

}  // namespace cohort::shm
