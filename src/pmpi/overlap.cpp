#include "pmpi/overlap.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace cohort::pmpi {

void refuse_missing_buffer(const Communicator &c, bool is_send) {
  c.refuse(MPI_ERR_BUFFER, concat("the ", is_send ? "send" : "receive", " buffer is NULL"));
}

void tolerate_aliasing(const Communicator &c) {
  c.tolerate(MPI_ERR_BUFFER, "the send and receive buffers overlap, which MPI forbids; use MPI_IN_PLACE");
}

bool needs_copy(const Communicator &c, const std::vector<Span> &sent, std::vector<Span> received) {
  std::ranges::sort(received, {}, &Span::begin);
  if (std::ranges::adjacent_find(received, &Span::overlaps) != received.end()) {
    c.tolerate(MPI_ERR_BUFFER, "the counts and displacements make two received blocks overlap, which MPI forbids");
    return true;
  }
  const auto is_overwritten = [&](Span block) {
    const auto first_behind = std::ranges::upper_bound(received, block.begin, {}, &Span::end);
    return first_behind != received.end() && first_behind->overlaps(block);
  };
  if (std::ranges::none_of(sent, is_overwritten)) return false;
  tolerate_aliasing(c);
  return true;
}

}  // namespace cohort::pmpi
