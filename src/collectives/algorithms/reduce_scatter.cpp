// reduce_scatter and its v form.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/fold.hpp"
#include "collectives/algorithms/hypercube.hpp"
#include "collectives/algorithms/layout.hpp"
#include "collectives/algorithms/ring.hpp"

namespace cohort::algorithms {
namespace {

// A segment is a stretch of the whole send buffer, so nothing is packed however uneven the blocks are. The price is
// that a call of many segments keeps only some ranks busy in each; the ring and the chain serve those.
void halve_blocks(const Shape &shape, Schedule &out, Pairing pairing) {
  const Blocks blocks = Blocks::sent(shape);
  const Hypercube cube(shape);
  const int paired = halved_part(cube, pairing, cube.corner());
  const int holder = cube.host(paired);
  const Segments segments(blocks.run(0, shape.size).count, 2 * segment_elements(shape));
  Fold fold(shape, out, segments.longest());
  for (const Extent segment : segments) {
    fold.start(segment);
    if (cube.is_guest()) {
      fold.send(cube.mate(), segment);
      if (shape.in_place) out.wait();
    } else {
      halve(fold, cube, pairing,
            [&](int first, int end) { return segment.clip(blocks.run(cube.first_rank(first), cube.first_rank(end))); });
      for (int owner = cube.first_rank(paired); owner < cube.first_rank(paired + 1); ++owner) {
        if (owner != shape.rank) fold.send(owner, segment.clip(blocks[owner]));
      }
    }
    const Extent own = segment.clip(blocks[shape.rank]);
    const Place to = recv_buffer + (own.first - blocks[shape.rank].first) * shape.element_size;
    if (holder == shape.rank) {
      fold.finish(to, own, shape.size);
    } else {
      fold.fetch(holder, to, own);
    }
  }
}

}  // namespace

void reduce_scatter_recursive_halving(const Shape &shape, Schedule &out) {
  halve_blocks(shape, out, Pairing::farthest_first);
}

// Keeps rank order, for one more message that takes each block to its owner.
void reduce_scatter_butterfly(const Shape &shape, Schedule &out) { halve_blocks(shape, out, Pairing::nearest_first); }

void reduce_scatter_ring(const Shape &shape, Schedule &out) {
  const Blocks blocks = Blocks::sent(shape);
  const Segments slices(blocks.longest(), segment_elements(shape));
  Fold fold(shape, out, slices.longest());
  for (const Extent slice : slices) {
    fold_around_ring(shape, fold, recv_buffer + slice.first * shape.element_size,
                     [&](int rank) { return blocks[rank].slice(slice); });
  }
}

// The ring cut open, which keeps rank order: each block flows up to its owner from the first rank, and down to it from
// the last. The blocks with the longest way start first, so that all arrive in the last of n - 1 rounds.
void reduce_scatter_chain(const Shape &shape, Schedule &out) {
  const Blocks blocks = Blocks::sent(shape);
  const Segments slices(blocks.longest(), segment_elements(shape) / 2);
  const int rank = shape.rank;
  const int last = shape.size - 1;
  Fold up(shape, out, slices.longest());
  Fold down(shape, out, slices.longest());
  LazyScratch from_above(out, slices.longest() * shape.partial_size);
  for (const Extent slice : slices) {
    const auto part = [&](int owner) { return blocks[owner].slice(slice); };
    out.wait();
    if (rank == 0) up.start(part(last));
    if (rank == last && rank != 0) down.start(part(0));
    // A round sends the blocks whose owners are `reach` ranks away, and receives those for the next round.
    for (int reach = last; reach > 0; --reach) {
      out.wait();
      up.settle();
      down.settle();
      if (rank + reach <= last) up.send(rank + 1, part(rank + reach));
      if (rank - reach >= 0) down.send(rank - 1, part(rank - reach));
      if (const int owner = rank + reach - 1; owner <= last) {
        up.advance(part(owner));
        if (rank > 0) up.receive(rank - 1, part(owner));
      }
      if (const int owner = rank - reach + 1; owner >= 0 && owner != rank) {
        down.advance(part(owner));
        if (rank < last) down.receive(rank + 1, part(owner));
      }
    }
    if (rank < last) {
      out.recv(rank + 1, from_above.place(), part(rank).count * shape.partial_size);
      up.include(from_above.place(), part(rank), false);
    }
    up.finish(recv_buffer + slice.first * shape.element_size, part(rank), shape.size);
  }
}

}  // namespace cohort::algorithms
