// A running reduction over one segment of the send buffer. It hides from the algorithms that elements may have to be
// widened to partials (see reduce::Reduction).
#pragma once

#include <cstddef>
#include <utility>

#include "collectives/algorithms/algorithms.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {

// The value starts as this rank's elements, which stay in the send buffer if they can stand for partials. Each combine
// is put off until its result is needed, so that the last one writes straight to the receive buffer.
//
// A `part` is in elements of the send buffer. Once a part has been received, only what lies within it may be used.
class Fold {
 public:
  Fold(const Shape &shape, Schedule &out, size_t longest_segment)
      : shape_(shape),
        out_(out),
        work_(out, bytes(longest_segment)),
        spare_(out, bytes(longest_segment)),
        incoming_(out, bytes(longest_segment)) {}

  void start(Extent segment) {
    out_.wait();
    load(segment);
  }

  // Starts on another segment while the last value is still being sent.
  void advance(Extent segment) {
    if (!shape_.direct) std::swap(work_, spare_);
    load(segment);
  }

  void send(int peer, Extent part) {
    settle();
    out_.send(peer, at(value_, part), bytes(part.count));
  }

  // Folds in what the peer sends: on the left if its rank is lower.
  void receive(int peer, Extent part) {
    settle();
    out_.recv(peer, incoming_.place(), bytes(part.count));
    include(incoming_.place(), part, peer < shape_.rank);
  }

  // Folds in partials whose receive has been started.
  void include(Place partials, Extent part, bool on_left) {
    settle();
    operand_ = {partials, part, on_left};
    pending_ = true;
  }

  // Does the combine that was put off, if any, after waiting for all transfers.
  void settle() {
    if (!pending_) return;
    const Place work = work_.place();
    combine(at(work, operand_.part), operand_.part);
    value_ = work;
  }

  // Writes the elements of a part, into which `ranks` ranks have been folded. This ends the segment.
  void finish(Place to, Extent part, int ranks);

  // Like finish, for a part that the peer sends with all ranks folded in.
  void fetch(int peer, Place to, Extent part);

 private:
  struct Operand {
    Place partials;
    Extent part;
    bool on_left = false;
  };

  size_t bytes(size_t count) const { return count * shape_.partial_size; }
  Place at(Place segment, Extent part) const { return segment + bytes(part.first - first_); }

  void load(Extent segment);
  void combine(Place to, Extent part);

  const Shape &shape_;
  Schedule &out_;
  LazyScratch work_, spare_, incoming_;
  size_t first_ = 0;  // of the segment
  Place value_;
  Operand operand_;
  bool pending_ = false;  // the operand has yet to be combined with the value
};

}  // namespace cohort::algorithms
