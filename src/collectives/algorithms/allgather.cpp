// Allgather and its v form. Each rank has its own offsets in the v form, so they never shape a message.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"
#include "collectives/algorithms/spread.hpp"

namespace cohort::algorithms {
namespace {

Spread all_blocks(const Shape &shape) {
  return {.blocks = Blocks::received(shape), .unit = shape.element_size, .own_in_send = !shape.in_place};
}

// Think of all blocks packed in rank order. Scratch holds one segment of those bytes, rotated to start at this rank.
class Rotation {
 public:
  explicit Rotation(const Shape &shape)
      : shape_(shape), blocks_(Blocks::received(shape)), start_(bytes(0, shape.rank)), total_(bytes(0, shape.size)) {}

  size_t total() const { return total_; }

  // How much of a segment belongs to `count` ranks from this one on.
  size_t held(Extent segment, int count) const {
    const int before_wrap = std::min(count, shape_.size - shape_.rank);
    return segment.clip({start_, bytes(shape_.rank, shape_.rank + before_wrap)}).count +
           segment.clip({0, bytes(0, count - before_wrap)}).count;
  }

  void pack_own(Schedule &out, Extent segment, Place rotated) const {
    const Extent part = segment.clip({start_, bytes(shape_.rank, shape_.rank + 1)});
    out.copy(rotated, send_buffer + (part.first - start_), part.count);
  }

  void unpack(Schedule &out, Extent segment, Place rotated) const {
    const Place wrapped = unpack(out, segment, rotated, shape_.rank, shape_.size, start_);
    unpack(out, segment, wrapped, 0, shape_.rank, 0);
  }

 private:
  size_t bytes(int first, int end) const { return blocks_.total(first, end) * shape_.element_size; }

  // Copies out blocks [first, end), which are packed from `position` on, and returns where the next would lie.
  Place unpack(Schedule &out, Extent segment, Place from, int first, int end, size_t position) const {
    while (first < end) {
      const int run_end = blocks_.run_end(first, end);
      const Extent run = blocks_.run(first, run_end).times(shape_.element_size);
      const Extent part = segment.clip({position, run.count});
      out.copy(recv_buffer + (run.first + part.first - position), from, part.count);
      from = from + part.count;
      position += run.count;
      first = run_end;
    }
    return from;
  }

  const Shape &shape_;
  Blocks blocks_;
  size_t start_, total_;
};

}  // namespace

void allgather_bruck(const Shape &shape, Schedule &out) {
  const Rotation rotation(shape);
  const Segments segments(rotation.total(), 4 * shape.segment_bytes);
  const Place rotated = out.reserve(segments.longest());
  for (const Extent segment : segments) {
    rotation.pack_own(out, segment, rotated);
    for (int distance = 1; distance < shape.size; distance *= 2) {
      const int count = std::min(distance, shape.size - distance);
      const size_t held = rotation.held(segment, distance);
      out.send(wrap(shape.rank - distance, shape.size), rotated, rotation.held(segment, count));
      out.recv(wrap(shape.rank + distance, shape.size), rotated + held,
               rotation.held(segment, distance + count) - held);
      out.wait();
    }
    rotation.unpack(out, segment, rotated);
  }
}

void allgather_dissemination(const Shape &shape, Schedule &out) { spread_by_doubling(shape, out, all_blocks(shape)); }
void allgather_ring(const Shape &shape, Schedule &out) { spread_around_ring(shape, out, all_blocks(shape)); }

}  // namespace cohort::algorithms
