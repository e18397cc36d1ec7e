// The steps by which a site's ranks come to share one file.
#pragma once

#include <optional>

#include "cohort_transport.h"
#include "transports/shm/descriptor_socket.hpp"

namespace cohort::shm {

// Rank 0 creates the file, and each other rank opens a socket through which it receives the file descriptor. These are
// the steps of a transport's `connect`, so all ranks have finished one before any starts the next.
class Attachment {
 public:
  struct Card {
    DescriptorSocket::Address address;
    size_t choice;  // on rank 0's card: a number that fixes the file's layout, such as the size of a slot
  };
  static constexpr int steps = 3;

  explicit Attachment(const cohort_site_t &site) : site_(site) {}

  // Step 0. Rank 0 must then call set_size, with at most available_bytes().
  Card prepare();
  size_t available_bytes() const;
  void set_size(size_t bytes);

  // Step 1. Rank 0 sends the file descriptor to the others. Returns the `choice` on rank 0's card.
  size_t hand_out(const void *cards);

  // Step 2. Maps the file. Each rank reserves the pages of its own part, which puts them in its NUMA node.
  std::byte *attach(size_t own_offset, size_t own_bytes, size_t total_bytes);

 private:
  const cohort_site_t &site_;
  std::optional<Mapping> mapping_;
  // During set-up.
  FileDescriptor file_;
  std::optional<DescriptorSocket> descriptor_socket_;
};

size_t page_bytes();

}  // namespace cohort::shm
