#include "simulated_call.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace cohort::simulation {
namespace {

enum class Has : uint8_t { nothing, one, one_at_root, all, all_at_root };

struct Form {
  cohort_collective_t collective;
  Has send, recv;
  bool reduces, uneven;
};

constexpr Form forms[] = {
    {COHORT_BARRIER, Has::nothing, Has::nothing, false, false},
    {COHORT_BROADCAST, Has::one_at_root, Has::one, false, false},
    {COHORT_REDUCE, Has::one, Has::one_at_root, true, false},
    {COHORT_ALLREDUCE, Has::one, Has::one, true, false},
    {COHORT_SCAN, Has::one, Has::one, true, false},
    {COHORT_EXSCAN, Has::one, Has::one, true, false},
    {COHORT_GATHER, Has::one, Has::all_at_root, false, false},
    {COHORT_SCATTER, Has::all_at_root, Has::one, false, false},
    {COHORT_ALLGATHER, Has::one, Has::all, false, false},
    {COHORT_ALLTOALL, Has::all, Has::all, false, false},
    {COHORT_REDUCE_SCATTER, Has::all, Has::one, true, false},
    {COHORT_GATHERV, Has::one, Has::all_at_root, false, true},
    {COHORT_SCATTERV, Has::all_at_root, Has::one, false, true},
    {COHORT_ALLGATHERV, Has::one, Has::all, false, true},
    {COHORT_ALLTOALLV, Has::all, Has::all, false, true},
    {COHORT_REDUCE_SCATTERV, Has::all, Has::one, true, true},
};

const Form &form_of(cohort_collective_t collective) { return forms[collective - COHORT_BARRIER]; }
bool has_all(Has has) { return has == Has::all || has == Has::all_at_root; }
bool only_at_root(Has has) { return has == Has::one_at_root || has == Has::all_at_root; }

// A quarter of the uneven blocks are empty.
size_t draw_count(const Call &call, int from, int to) {
  if (!form_of(call.collective()).uneven) return call.count;
  if (call.in_place != InPlace::none && from > to) std::swap(from, to);
  const uint64_t drawn = mix(mix(from, to), call.size);
  return drawn % 4 == 0 ? 0 : drawn / 4 % (2 * call.count + 1);
}

// Offsets are each rank's own business: some pack their blocks, some leave gaps, and some reverse them too.
void place_blocks(const Call &call, int rank, Side &side) {
  const Form &form = form_of(call.collective());
  const int style = form.uneven && !form.reduces && side.counts.size() > 1 ? (rank + call.size) % 3 : 0;
  side.offsets.resize(side.counts.size());
  size_t next = 0;
  for (size_t i = 0; i < side.counts.size(); ++i) {
    const size_t block = style == 2 ? side.counts.size() - 1 - i : i;
    side.offsets[block] = next + (style == 0 ? 0 : mix(block, rank) % 2);
    next = side.offsets[block] + side.counts[block];
  }
}

Side make_side(const Call &call, int rank, Has has, bool sending) {
  Side side;
  if (has == Has::nothing || (only_at_root(has) && rank != call.root)) return side;
  if (!has_all(has)) side.counts.push_back(draw_count(call, rank, rank));
  for (int peer = 0; has_all(has) && peer < call.size; ++peer) {
    const int other = call.collective() == COHORT_ALLTOALLV ? rank : peer;
    side.counts.push_back(sending ? draw_count(call, other, peer) : draw_count(call, peer, other));
  }
  place_blocks(call, rank, side);
  return side;
}

}  // namespace

std::string Call::describe() const {
  return concat(algorithm->name, " for collective ", static_cast<int>(collective()), ", ", size, " ranks, root ", root,
                ", count ", count, direct ? ", direct" : ", widened", ", in place mode ", static_cast<int>(in_place),
                ", segments of ", segment_bytes, ", elements of ", element_size);
}

size_t Side::elements() const {
  size_t end = 0;
  for (size_t i = 0; i < counts.size(); ++i) end = std::max(end, offsets[i] + counts[i]);
  return end;
}

Layout::Layout(const Call &call, int rank) : call(call), rank(rank), own_count(draw_count(call, rank, rank)) {
  const Form &form = form_of(call.collective());
  send = make_side(call, rank, form.send, true);
  recv = make_side(call, rank, form.recv, false);
  in_place = !send.counts.empty() && !recv.counts.empty() &&
             (call.in_place == InPlace::all || (call.in_place == InPlace::some && mix(rank, call.size) % 2 == 0));
  if (!in_place) {
    recv.address = (send.elements() + 1) * call.element_size;
  } else if (has_all(form.send) && !has_all(form.recv)) {
    recv.address = send.offsets[rank] * call.element_size;
  } else if (has_all(form.recv) && !has_all(form.send)) {
    send.address = recv.offsets[rank] * call.element_size;
  }
  scratch_address = call.element_size + std::max(send.address + send.elements() * call.element_size,
                                                 recv.address + recv.elements() * call.element_size);
}

algorithms::Shape Layout::shape() const {
  const Form &form = form_of(call.collective());
  algorithms::Shape shape;
  shape.collective = call.collective();
  shape.rank = rank;
  shape.size = call.size;
  shape.root = call.root;
  shape.count = own_count;
  shape.element_size = call.element_size;
  shape.partial_size = call.partial_size();
  shape.direct = call.direct;
  shape.in_place = in_place;
  shape.segment_bytes = call.segment_bytes;
  if (form.uneven && has_all(form.send)) {
    shape.send_counts = send.counts;
    shape.send_offsets = send.offsets;
  }
  if (form.uneven && has_all(form.recv)) {
    shape.recv_counts = recv.counts;
    shape.recv_offsets = recv.offsets;
  }
  return shape;
}

bool is_reduction(cohort_collective_t collective) { return form_of(collective).reduces; }

bool is_rooted(cohort_collective_t collective) {
  return only_at_root(form_of(collective).send) || only_at_root(form_of(collective).recv);
}

uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t x = (a + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  x = ((x ^ (x >> 29)) + b) * 0x94d049bb133111eb;
  return x ^ (x >> 32);
}

}  // namespace cohort::simulation
