// Point-to-point on any memory: a link in front of the MPI one, which stages what that can't be given.
#pragma once

#include <memory>

#include "gpu/binding.hpp"
#include "progress/link.hpp"

namespace cohort::messages {

// It finds out for itself where each buffer lies. A receive that is started right after a send from the same
// buffer makes an exchange in place. What the other end has doesn't matter, since the message is the same.
std::unique_ptr<progress::Link> link_for_any_memory(progress::Link &mpi, const gpu::Binding &binding);

// While it lasts, the thread waits for the messages that it starts, so that it starts no collective before they end.
class AwaitedMessages {
 public:
  AwaitedMessages() { ++depth; }
  ~AwaitedMessages() { --depth; }
  AwaitedMessages(const AwaitedMessages &) = delete;

  static bool now() { return depth != 0; }

 private:
  static inline constinit thread_local int depth = 0;
};

}  // namespace cohort::messages
