// Gather and scatter, which mirror each other, and their v forms. They work in bytes.
#include "collectives/algorithms/catalogue.hpp"
#include "collectives/algorithms/layout.hpp"
#include "collectives/algorithms/tree.hpp"

namespace cohort::algorithms {
namespace {

// Bounds the root's pending transfers, since an MPI searches its queues linearly.
constexpr int most_in_flight = 32;

// A rank's view of the root's buffer, which moves through the tree one segment at a time. Ranks between the root and
// the leaves hold their branch's part of a segment in scratch.
class Relay {
 public:
  Relay(const Shape &shape, Schedule &out)
      : tree_(shape, Radix::four),
        block_(shape.count * shape.element_size),
        own_(Extent{static_cast<size_t>(shape.rank), 1}.times(block_)),
        segments_(block_ * static_cast<size_t>(shape.size), 4 * shape.segment_bytes),
        held_(out, std::min(segments_.longest(), bytes(tree_.own()).count)) {}

  const Tree &tree() const { return tree_; }
  const Segments &segments() const { return segments_; }
  bool is_leaf() const { return !tree_.is_root() && tree_.children().empty(); }

  Extent own() const { return own_; }
  Extent bytes(const Branch &branch) const {
    return Extent{static_cast<size_t>(branch.first), static_cast<size_t>(branch.end - branch.first)}.times(block_);
  }

  // Whether a branch has a message in a segment. In an empty call every branch has one.
  bool moves(const Branch &branch, Extent segment) const {
    return block_ == 0 || segment.clip(bytes(branch)).count != 0;
  }

  // Where this rank holds a part of a segment, given the root's buffer and the one for a rank's own block.
  Place place(Extent segment, Extent part, Place all_blocks, Place own_block) {
    if (tree_.is_root()) return all_blocks + part.first;
    if (is_leaf()) return own_block + (part.first - own_.first);
    return held_.place() + (part.first - segment.clip(bytes(tree_.own())).first);
  }

 private:
  Tree tree_;
  size_t block_;
  Extent own_;
  Segments segments_;
  LazyScratch held_;
};

// An empty gather or scatter is a signal, but an empty block of a v form has no message.
bool travels(const Shape &shape, size_t count) {
  return count != 0 || shape.collective == COHORT_GATHER || shape.collective == COHORT_SCATTER;
}

// Calls transfer(peer, bytes) for the blocks of all ranks but the root, starting after it.
template <class Transfer>
void with_each_block(const Shape &shape, Schedule &out, const Blocks &blocks, Transfer transfer) {
  int started = 0;
  for (int distance = 1; distance < shape.size; ++distance) {
    const int peer = wrap(shape.root + distance, shape.size);
    if (!travels(shape, blocks[peer].count)) continue;
    if (started++ % most_in_flight == 0) out.wait();
    transfer(peer, blocks[peer].times(shape.element_size));
  }
}

}  // namespace

void gather_knomial(const Shape &shape, Schedule &out) {
  Relay relay(shape, out);
  const Tree &tree = relay.tree();
  for (const Extent segment : relay.segments()) {
    if (!relay.moves(tree.own(), segment)) continue;
    const auto place = [&](Extent part) { return relay.place(segment, part, recv_buffer, send_buffer); };
    out.wait();
    for (const Branch &child : tree.children()) {
      const Extent part = segment.clip(relay.bytes(child));
      if (relay.moves(child, segment)) out.recv(child.leader, place(part), part.count);
    }
    const Extent own = segment.clip(relay.own());
    out.copy(place(own), send_buffer + (own.first - relay.own().first), own.count);
    if (tree.is_root()) continue;
    const Extent branch = segment.clip(relay.bytes(tree.own()));
    out.wait();
    out.send(tree.parent(), place(branch), branch.count);
  }
}

void scatter_knomial(const Shape &shape, Schedule &out) {
  Relay relay(shape, out);
  const Tree &tree = relay.tree();
  for (const Extent segment : relay.segments()) {
    if (!relay.moves(tree.own(), segment)) continue;
    const auto place = [&](Extent part) { return relay.place(segment, part, send_buffer, recv_buffer); };
    out.wait();
    if (!tree.is_root()) {
      const Extent branch = segment.clip(relay.bytes(tree.own()));
      out.recv(tree.parent(), place(branch), branch.count);
      if (!relay.is_leaf()) out.wait();
    }
    tree.descend(
        [&](const Branch &child) {
          const Extent part = segment.clip(relay.bytes(child));
          if (relay.moves(child, segment)) out.send(child.leader, place(part), part.count);
        },
        [&] { out.wait(); });
    const Extent own = segment.clip(relay.own());
    out.copy(recv_buffer + (own.first - relay.own().first), place(own), own.count);
  }
}

void gather_direct(const Shape &shape, Schedule &out) {
  if (shape.rank != shape.root) {
    if (travels(shape, shape.count)) out.send(shape.root, send_buffer, shape.count * shape.element_size);
    return;
  }
  const Blocks blocks = Blocks::received(shape);
  with_each_block(shape, out, blocks,
                  [&](int peer, Extent block) { out.recv(peer, recv_buffer + block.first, block.count); });
  const Extent own = blocks[shape.root].times(shape.element_size);
  if (!shape.in_place) out.copy(recv_buffer + own.first, send_buffer, own.count);
}

void scatter_direct(const Shape &shape, Schedule &out) {
  if (shape.rank != shape.root) {
    if (travels(shape, shape.count)) out.recv(shape.root, recv_buffer, shape.count * shape.element_size);
    return;
  }
  const Blocks blocks = Blocks::sent(shape);
  with_each_block(shape, out, blocks,
                  [&](int peer, Extent block) { out.send(peer, send_buffer + block.first, block.count); });
  const Extent own = blocks[shape.root].times(shape.element_size);
  if (!shape.in_place) out.copy(recv_buffer, send_buffer + own.first, own.count);
}

}  // namespace cohort::algorithms
