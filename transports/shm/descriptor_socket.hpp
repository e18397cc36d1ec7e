// Hands an open file to another process of the node. That it arrives proves that the two share a kernel.
#pragma once

#include <array>
#include <cstdint>

#include "transports/shm/shared_file.hpp"

namespace cohort::shm {

// A local datagram socket with a random abstract name, which goes away with its process.
class DescriptorSocket {
 public:
  // Anyone on the node can list the sockets' names, so a datagram counts only if it holds the secret.
  struct Address {
    std::array<uint64_t, 2> name;
    std::array<uint64_t, 2> secret;
  };

  DescriptorSocket();

  const Address &address() const { return address_; }

  static void post(const FileDescriptor &file, const Address &to);
  // Never waits: the file descriptor must have been sent already.
  FileDescriptor take();

 private:
  Address address_{};
  FileDescriptor socket_;
};

}  // namespace cohort::shm
