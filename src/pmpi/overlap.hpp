// Buffers that overlap. MPI forbids them, but MPIs run many such calls, and programs have come to rely on that. The
// drop-in then has the result arrive in a copy, so that all input is read before any output is written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "pmpi/communicator.hpp"

namespace cohort::pmpi {

// Some of the program's memory.
struct Span {
  Span() = default;
  Span(const void *address, size_t length) : begin(reinterpret_cast<uintptr_t>(address)), bytes(length) {}

  uintptr_t end() const { return begin + bytes; }
  bool is_missing() const { return begin == 0 && bytes != 0; }
  bool overlaps(Span other) const {
    return begin < other.end() && other.begin < end() && bytes != 0 && other.bytes != 0;
  }

  uintptr_t begin = 0;
  size_t bytes = 0;
};

[[noreturn]] void refuse_missing_buffer(const Communicator &c, bool is_send);
void tolerate_aliasing(const Communicator &c);

inline void require_buffers(const Communicator &c, Span send, Span recv) {
  if (send.is_missing() || recv.is_missing()) [[unlikely]]
    refuse_missing_buffer(c, send.is_missing());
}

// Whether the result must arrive in a copy. Refuses a NULL buffer, and under COHORT_CHECK an overlap too.
inline bool needs_copy(const Communicator &c, Span send, Span recv) {
  require_buffers(c, send, recv);
  if (!send.overlaps(recv)) [[likely]]
    return false;
  tolerate_aliasing(c);
  return true;
}

// The same for the blocks of a v form, of which none is empty or missing. Those that are sent may overlap each other.
bool needs_copy(const Communicator &c, const std::vector<Span> &sent, std::vector<Span> received);

}  // namespace cohort::pmpi
