#include "collectives/algorithms/fold.hpp"

namespace cohort::algorithms {

void Fold::load(Extent segment) {
  const Place elements = send_buffer + segment.first * shape_.element_size;
  first_ = segment.first;
  value_ = shape_.direct ? elements : work_.place();
  if (!shape_.direct) out_.widen(value_, elements, segment.count);
}

void Fold::combine(Place to, Extent part) {
  const Place own = at(value_, part);
  const Place other = operand_.partials + bytes(part.first - operand_.part.first);
  out_.wait();
  out_.combine(to, operand_.on_left ? other : own, operand_.on_left ? own : other, part.count);
  pending_ = false;
}

void Fold::finish(Place to, Extent part, int ranks) {
  if (!shape_.direct) {
    settle();
    out_.narrow(to, at(value_, part), part.count, ranks);
  } else if (pending_) {
    combine(to, part);
  } else {
    out_.copy(to, at(value_, part), bytes(part.count));
  }
}

void Fold::fetch(int peer, Place to, Extent part) {
  out_.recv(peer, shape_.direct ? to : incoming_.place(), bytes(part.count));
  if (shape_.direct) return;
  out_.wait();
  out_.narrow(to, incoming_.place(), part.count, shape_.size);
}

}  // namespace cohort::algorithms
