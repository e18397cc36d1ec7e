// The steps by which a site's ranks come to share one file.
#pragma once

#include <optional>

#include "cohort_transport.h"
#include "transports/shm/descriptor_socket.hpp"

namespace cohort::shm {

// Rank 0 makes the file, and the others a letterbox to get it through. The ranks vote after each step.
class Attachment {
 public:
  struct Card {
    DescriptorSocket::Address address;
    size_t choice;  // rank 0's, of how to lay the file out
  };
  static constexpr int steps = 3;

  explicit Attachment(const cohort_site_t &site) : site_(site) {}

  // Step 0. On rank 0, room() then says what the file may take, and set_size must follow.
  Card prepare();
  size_t available_bytes() const;
  void set_size(size_t bytes);

  // Step 1. Returns rank 0's choice.
  size_t hand_out(const void *cards);

  // Step 2. Each rank reserves its own part, so that this lies in its NUMA node.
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
