// Reduce and allreduce. All but the ring keep rank order.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/fold.hpp"
#include "collectives/algorithms/hypercube.hpp"
#include "collectives/algorithms/layout.hpp"
#include "collectives/algorithms/ring.hpp"
#include "collectives/algorithms/spread.hpp"
#include "collectives/algorithms/tree.hpp"

namespace cohort::algorithms {
namespace {

Place result(const Shape &shape, Extent part) { return recv_buffer + part.first * shape.element_size; }

void reduce_tree(const Shape &shape, Schedule &out, Radix radix) {
  const Tree tree(shape, radix);
  const Segments segments(shape.count, segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  for (const Extent segment : segments) {
    fold.start(segment);
    for (const Branch &child : tree.children()) fold.receive(child.leader, segment);
    if (tree.is_root()) {
      fold.finish(result(shape, segment), segment, shape.size);
    } else {
      fold.send(tree.parent(), segment);
    }
  }
}

// In an allreduce, a guest hands its partials to its host and gets the finished elements back.
void join_as_guest(const Shape &shape, Schedule &out, Fold &fold, const Hypercube &cube, Extent segment) {
  fold.send(cube.mate(), segment);
  if (shape.in_place) out.wait();
  out.recv(cube.mate(), result(shape, segment), segment.count * shape.element_size);
}

void answer_guest(const Shape &shape, Schedule &out, const Hypercube &cube, Extent segment) {
  if (!cube.has_mate()) return;
  out.wait();
  out.send(cube.mate(), result(shape, segment), segment.count * shape.element_size);
}

// A host's part in Rabenseifner's algorithm: halves a segment, and retraces those rounds with the finished elements,
// which collect at `results`. They go to all hosts, or only toward the root.
void halve_and_collect(const Shape &shape, Schedule &out, Fold &fold, const Hypercube &cube, Extent segment,
                       Place results) {
  const Blocks parts = Blocks::even(segment, cube.corners());
  const auto place = [&](Extent part) { return results + (part.first - segment.first) * shape.element_size; };
  halve(fold, cube, Pairing::nearest_first, [&](int first, int end) { return parts.run(first, end); });
  int held = halved_part(cube, Pairing::nearest_first, cube.corner());
  fold.finish(place(parts[held]), parts[held], shape.size);

  const bool to_all = shape.collective == COHORT_ALLREDUCE;
  for (int distance = cube.corners() / 2, width = 1; distance > 0; distance /= 2, width *= 2) {
    const Extent own = parts.run(held, held + width);
    const Extent other = parts.run(held ^ width, (held ^ width) + width);
    const bool stays = to_all || ((cube.corner() ^ cube.corner_of(shape.root)) & distance) == 0;
    out.wait();
    if (to_all || !stays) out.send(cube.across(distance), place(own), own.count * shape.element_size);
    if (!stays) return;
    out.recv(cube.across(distance), place(other), other.count * shape.element_size);
    held &= ~width;
  }
}

}  // namespace

void reduce_knomial(const Shape &shape, Schedule &out) { reduce_tree(shape, out, Radix::four); }
void reduce_binomial(const Shape &shape, Schedule &out) { reduce_tree(shape, out, Radix::two); }

void reduce_rabenseifner(const Shape &shape, Schedule &out) {
  const Hypercube cube(shape, shape.root);
  const Segments segments(shape.count, 2 * segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  LazyScratch results(out, segments.longest() * shape.element_size);
  for (const Extent segment : segments) {
    fold.start(segment);
    if (cube.is_guest()) {
      fold.send(cube.mate(), segment);
    } else {
      halve_and_collect(shape, out, fold, cube, segment,
                        shape.rank == shape.root ? result(shape, segment) : results.place());
    }
  }
}

// Both ranks of a pair put the lower one's partials on the left, so all ranks get the same bits.
void allreduce_recursive_doubling(const Shape &shape, Schedule &out) {
  const Hypercube cube(shape);
  const Segments segments(shape.count, segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  for (const Extent segment : segments) {
    fold.start(segment);
    if (cube.is_guest()) {
      join_as_guest(shape, out, fold, cube, segment);
      continue;
    }
    if (cube.has_mate()) fold.receive(cube.mate(), segment);
    for (int distance = 1; distance < cube.corners(); distance *= 2) {
      fold.send(cube.across(distance), segment);
      fold.receive(cube.across(distance), segment);
    }
    fold.finish(result(shape, segment), segment, shape.size);
    answer_guest(shape, out, cube, segment);
  }
}

void allreduce_rabenseifner(const Shape &shape, Schedule &out) {
  const Hypercube cube(shape);
  const Segments segments(shape.count, 2 * segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  for (const Extent segment : segments) {
    fold.start(segment);
    if (cube.is_guest()) {
      join_as_guest(shape, out, fold, cube, segment);
      continue;
    }
    halve_and_collect(shape, out, fold, cube, segment, result(shape, segment));
    answer_guest(shape, out, cube, segment);
  }
}

// Only one rank's part passes through scratch at a time, so a segment grows with the ring.
void allreduce_ring(const Shape &shape, Schedule &out) {
  const Segments segments(shape.count, std::max<size_t>(segment_elements(shape), 1) * static_cast<size_t>(shape.size));
  Fold fold(shape, out, Blocks::even({0, segments.longest()}, shape.size).longest());
  for (const Extent segment : segments) {
    const Blocks parts = Blocks::even(segment, shape.size);
    fold_around_ring(shape, fold, result(shape, parts[shape.rank]), [&](int rank) { return parts[rank]; });
    spread_around_ring(shape, out, {.blocks = parts, .unit = shape.element_size});
  }
}

}  // namespace cohort::algorithms
