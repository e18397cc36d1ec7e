// Prefix reductions in log n rounds. After the round at distance d, a rank has folded in the 2d - 1 ranks below it.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/fold.hpp"
#include "collectives/algorithms/layout.hpp"

namespace cohort::algorithms {

void scan_recursive_doubling(const Shape &shape, Schedule &out) {
  const Segments segments(shape.count, segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  for (const Extent segment : segments) {
    fold.start(segment);
    for (int distance = 1; distance < shape.size; distance *= 2) {
      if (distance < shape.size - shape.rank) fold.send(shape.rank + distance, segment);
      if (distance <= shape.rank) fold.receive(shape.rank - distance, segment);
    }
    fold.finish(recv_buffer + segment.first * shape.element_size, segment, shape.rank + 1);
  }
}

// The messages are those of the scan. Beside the value that it sends on, a rank keeps what came from below.
void exscan_recursive_doubling(const Shape &shape, Schedule &out) {
  const Segments segments(shape.count, segment_elements(shape));
  const int above = shape.size - 1 - shape.rank;
  Fold onward(shape, out, segments.longest());
  LazyScratch kept(out, segments.longest() * shape.partial_size);
  LazyScratch incoming(out, segments.longest() * shape.partial_size);
  for (const Extent segment : segments) {
    const Place result = recv_buffer + segment.first * shape.element_size;
    const Place below = shape.rank == 0 || (shape.direct && !shape.in_place) ? result : kept.place();
    out.wait();
    if (above > 0) onward.start(segment);
    for (int distance = 1; distance < shape.size; distance *= 2) {
      if (distance <= above) onward.send(shape.rank + distance, segment);
      if (distance > shape.rank) continue;
      const Place arrival = distance == 1 ? below : incoming.place();
      out.recv(shape.rank - distance, arrival, segment.count * shape.partial_size);
      out.wait();
      if (distance <= above / 2) onward.include(arrival, segment, true);
      if (distance > 1) out.combine(below, arrival, below, segment.count);
    }
    if (shape.rank == 0) {
      if (shape.in_place) out.wait();
      out.identity(result, segment.count);
    } else if (shape.direct) {
      out.copy(result, below, segment.count * shape.element_size);
    } else {
      out.narrow(result, below, segment.count, shape.rank);
    }
  }
}

}  // namespace cohort::algorithms
