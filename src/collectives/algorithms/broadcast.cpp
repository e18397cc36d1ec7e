// Broadcasts work in bytes, and need no scratch. The root sends from its send buffer, and copies it meanwhile.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"
#include "collectives/algorithms/spread.hpp"
#include "collectives/algorithms/tree.hpp"

namespace cohort::algorithms {
namespace {

// A chain fills in n - 2 pieces' time, so its pieces are shorter than those that bound scratch.
constexpr size_t chain_pieces_in_segment = 8;

Extent message(const Shape &shape) { return {0, shape.count * shape.element_size}; }

void copy_at_root(const Shape &shape, Schedule &out, Extent part) {
  if (shape.rank != shape.root || shape.in_place) return;
  out.copy(recv_buffer + part.first, send_buffer + part.first, part.count);
}

// Hands each branch its part_of(branch). Levels go one by one, so that the deepest branch has the link to itself.
template <class PartOf>
void send_down(const Shape &shape, Schedule &out, Radix radix, PartOf part_of) {
  const Tree tree(shape, radix);
  if (!tree.is_root()) {
    const Extent part = part_of(tree.own());
    out.recv(tree.parent(), recv_buffer + part.first, part.count);
    if (!tree.children().empty()) out.wait();
  }
  const Place buffer = tree.is_root() ? send_buffer : recv_buffer;
  tree.descend(
      [&](const Branch &child) {
        const Extent part = part_of(child);
        out.send(child.leader, buffer + part.first, part.count);
      },
      [&] { out.wait(); });
}

void broadcast_tree(const Shape &shape, Schedule &out, Radix radix) {
  send_down(shape, out, radix, [&](const Branch &) { return message(shape); });
  copy_at_root(shape, out, message(shape));
}

void scatter_and_spread(const Shape &shape, Schedule &out, decltype(spread_around_ring) spread) {
  const Blocks blocks = Blocks::even(message(shape), shape.size);
  send_down(shape, out, Radix::two, [&](const Branch &branch) { return blocks.run(branch.first, branch.end); });
  spread(shape, out, {.blocks = blocks, .unit = 1, .source = shape.root});
  copy_at_root(shape, out, message(shape));
}

}  // namespace

void broadcast_knomial(const Shape &shape, Schedule &out) { broadcast_tree(shape, out, Radix::four); }
void broadcast_binomial(const Shape &shape, Schedule &out) { broadcast_tree(shape, out, Radix::two); }
void broadcast_scatter_allgather(const Shape &shape, Schedule &out) {
  scatter_and_spread(shape, out, spread_by_doubling);
}
void broadcast_scatter_ring(const Shape &shape, Schedule &out) { scatter_and_spread(shape, out, spread_around_ring); }

// Each rank passes one piece on while it receives the next.
void broadcast_chain(const Shape &shape, Schedule &out) {
  const int next = wrap(shape.rank + 1, shape.size);
  const bool is_root = shape.rank == shape.root;
  for (const Extent piece : Segments(message(shape).count, shape.segment_bytes / chain_pieces_in_segment)) {
    if (!is_root) out.recv(wrap(shape.rank - 1, shape.size), recv_buffer + piece.first, piece.count);
    out.wait();
    if (next != shape.root) out.send(next, (is_root ? send_buffer : recv_buffer) + piece.first, piece.count);
    copy_at_root(shape, out, piece);
  }
}

}  // namespace cohort::algorithms
