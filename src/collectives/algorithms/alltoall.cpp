// Alltoall and its v form, in bytes.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {
namespace {

constexpr int most_exchanges_in_flight = 32;
constexpr size_t most_segments_in_flight = 4;

// Exchanges blocks piece by piece, and waits whenever enough is in flight. Ranks may wait at different points: as all
// start their pieces in one order, both ends of the earliest unfinished piece have always started it.
class Throttle {
 public:
  Throttle(const Shape &shape, Schedule &out, size_t total_sent)
      : shape_(shape),
        out_(out),
        most_bytes_(most_segments_in_flight * shape.segment_bytes),
        staging_(out, std::min(total_sent, most_bytes_)) {}

  void exchange(int peer, Extent sent, Extent received) {
    for (size_t done = 0; has_piece(sent, done) || has_piece(received, done); done += shape_.segment_bytes) {
      const Extent outgoing = sent.slice({done, shape_.segment_bytes});
      const Extent incoming = received.slice({done, shape_.segment_bytes});
      if (exchanges_ == most_exchanges_in_flight || bytes_ + outgoing.count > most_bytes_) {
        out_.wait();
        exchanges_ = 0;
        bytes_ = 0;
      }
      if (has_piece(sent, done)) {
        const Place original = send_buffer + outgoing.first;
        const Place from = shape_.in_place ? staging_.place() + bytes_ : original;
        out_.copy(from, original, outgoing.count);
        out_.send(peer, from, outgoing.count, checks_size(shape_.rank, peer));
      }
      if (has_piece(received, done))
        out_.recv(peer, recv_buffer + incoming.first, incoming.count, checks_size(peer, shape_.rank));
      ++exchanges_;
      bytes_ += outgoing.count;
    }
  }

 private:
  // In the v form an empty block has no piece. Any other ends in a short one, so that ranks that disagree on its size
  // disagree on the size of a message, and leave none over for the next call.
  bool has_piece(Extent block, size_t done) const {
    if (shape_.collective == COHORT_ALLTOALLV) return block.count != 0 && done <= block.count;
    return done < block.count || done == 0;
  }

  // Where all blocks have one size, a mismatch shows somewhere between a rank and the next.
  bool checks_size(int sender, int receiver) const {
    return shape_.collective == COHORT_ALLTOALLV || receiver == sender + 1;
  }

  const Shape &shape_;
  Schedule &out_;
  size_t most_bytes_;
  LazyScratch staging_;
  int exchanges_ = 0;
  size_t bytes_ = 0;
};

// Calls visit(offset among all slots, offset when packed, bytes) for each run of slots whose number has `bit` set, and
// returns their total.
template <class Visit>
size_t for_slots_with(int bit, int slots, size_t slot_bytes, Visit visit) {
  size_t packed = 0;
  for (int first = bit; first < slots; first += 2 * bit) {
    const size_t bytes = static_cast<size_t>(std::min(bit, slots - first)) * slot_bytes;
    visit(static_cast<size_t>(first) * slot_bytes, packed, bytes);
    packed += bytes;
  }
  return packed;
}

}  // namespace

// Round k pairs the ranks whose sum is k. Blocks are swapped, never passed around, so one piece of staging for each
// exchange is all that a rank needs to work in place.
void alltoall_pairwise(const Shape &shape, Schedule &out) {
  const Blocks sent = Blocks::sent(shape);
  const Blocks received = Blocks::received(shape);
  const size_t unit = shape.element_size;
  Throttle throttle(shape, out, sent.total(0, shape.size) * unit);
  for (int round = 0; round < shape.size; ++round) {
    const int peer = wrap(round - shape.rank, shape.size);
    if (peer != shape.rank) throttle.exchange(peer, sent[peer].times(unit), received[peer].times(unit));
  }
  const Extent own = sent[shape.rank].times(unit);
  if (!shape.in_place) out.copy(recv_buffer + received[shape.rank].first * unit, send_buffer + own.first, own.count);
}

// Slot i holds the block whose destination is i ranks from its source. It moves on in the round of each set bit of i.
void alltoall_bruck(const Shape &shape, Schedule &out) {
  const auto size = static_cast<size_t>(shape.size);
  const size_t block = shape.count * shape.element_size;
  const Segments slices(block, 2 * shape.segment_bytes / size);
  const Place slots = out.reserve(size * slices.longest());
  const Place outgoing = out.reserve(size / 2 * slices.longest());
  const Place incoming = out.reserve(size / 2 * slices.longest());
  for (const Extent slice : slices) {
    const auto slot = [&](int index) { return slots + static_cast<size_t>(index) * slice.count; };
    const auto offset = [&](int rank) { return static_cast<size_t>(rank) * block + slice.first; };
    for (int index = 0; index < shape.size;) {
      const int peer = wrap(shape.rank + index, shape.size);
      const int run = slice.count == block ? shape.size - std::max(index, peer) : 1;
      out.copy(slot(index), send_buffer + offset(peer), static_cast<size_t>(run) * slice.count);
      index += run;
    }
    for (int bit = 1; bit < shape.size; bit *= 2) {
      const size_t total = for_slots_with(bit, shape.size, slice.count, [&](size_t at, size_t packed, size_t bytes) {
        out.copy(outgoing + packed, slots + at, bytes);
      });
      out.send(wrap(shape.rank + bit, shape.size), outgoing, total);
      out.recv(wrap(shape.rank - bit, shape.size), incoming, total);
      out.wait();
      for_slots_with(bit, shape.size, slice.count,
                     [&](size_t at, size_t packed, size_t bytes) { out.copy(slots + at, incoming + packed, bytes); });
    }
    for (int index = 0; index < shape.size; ++index) {
      out.copy(recv_buffer + offset(wrap(shape.rank - index, shape.size)), slot(index), slice.count);
    }
  }
}

}  // namespace cohort::algorithms
