#include "api/description.hpp"

#include <algorithm>
#include <span>

#include "support/hash.hpp"

namespace cohort::api {
namespace {

struct Interval {
  uintptr_t begin, end;
  bool is_written;
};

// One buffer of a v form, as the blocks in it.
struct BlockList {
  const void *base = nullptr;
  std::span<const size_t> counts, offsets;
  size_t own = 0;  // which block is this rank's
  size_t element_size = 0;

  bool is_used() const { return !counts.empty(); }
  Interval interval(size_t block, bool is_written) const {
    const uintptr_t begin = address(base) + offsets[block] * element_size;
    return {begin, begin + counts[block] * element_size, is_written};
  }
};

// Copies a side's counts and offsets, and fills the offsets in if there are none.
void keep(Blocks blocks, std::span<size_t> counts, std::span<size_t> offsets, const char *name) {
  required(blocks.counts, name);
  size_t total = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    counts[i] = blocks.counts[i];
    // An empty block lies nowhere, whatever its offset says.
    offsets[i] = blocks.offsets != nullptr && counts[i] != 0 ? blocks.offsets[i] : total;
    if (__builtin_add_overflow(total, counts[i], &total)) fail(COHORT_ERR_ARGUMENT, "the sum of ", name, " overflows");
  }
}

struct Extent {
  size_t bytes = 0;     // from the buffer's start to the end of its last block
  bool ascends = true;  // each block lies behind the one before
};

Extent check_extent(const BlockList &buffer, const char *name) {
  Extent extent;
  size_t end = 0;
  for (size_t i = 0; i < buffer.counts.size(); ++i) {
    if (buffer.counts[i] == 0) continue;
    size_t block_end = 0;
    if (__builtin_add_overflow(buffer.offsets[i], buffer.counts[i], &block_end)) {
      fail(COHORT_ERR_ARGUMENT, "the end of block ", i, " of ", name, " overflows; is a count or an offset negative?");
    }
    extent.ascends = extent.ascends && buffer.offsets[i] >= end;
    end = std::max(end, block_end);
  }
  extent.bytes = bytes_of(end, buffer.element_size);
  require_buffer(buffer.base, extent.bytes, name);
  return extent;
}

bool is_in_place(const BlockList &send, const BlockList &recv, bool both_per_rank) {
  if (!send.is_used() || !recv.is_used()) return false;
  if (both_per_rank) {
    return send.base == recv.base && std::ranges::equal(send.counts, recv.counts) &&
           std::ranges::equal(send.offsets, recv.offsets);
  }
  return send.counts[send.own] != 0 && send.interval(send.own, false).begin == recv.interval(recv.own, true).begin;
}

// Blocks that are only read may overlap each other.
[[gnu::noinline]] void check_overlap(const BlockList &send, const BlockList &recv, const collectives::Call &call) {
  const CollectiveTraits &traits = call.traits();
  pool::Vector<Interval> intervals;
  intervals.reserve(send.counts.size() + recv.counts.size());
  for (size_t i = 0; i < send.counts.size(); ++i) {
    const bool is_also_received = call.in_place != 0 && (traits.recv.per_rank || i == send.own);
    if (send.counts[i] != 0 && !is_also_received) intervals.push_back(send.interval(i, false));
  }
  // The root's block of a scatter in place is not written, and may overlap those for other ranks.
  const bool writes = call.in_place == 0 || call.collective != COHORT_SCATTERV;
  for (size_t i = 0; i < recv.counts.size(); ++i) {
    if (recv.counts[i] != 0) intervals.push_back(recv.interval(i, writes));
  }
  std::ranges::sort(intervals, {}, &Interval::begin);
  uintptr_t read_end = 0;
  uintptr_t written_end = 0;
  for (const Interval &interval : intervals) {
    if (interval.is_written && interval.begin < written_end) fail(COHORT_ERR_ARGUMENT, "two blocks of recv overlap");
    if (interval.begin < (interval.is_written ? read_end : written_end)) raise_overlap(traits);
    uintptr_t &end = interval.is_written ? written_end : read_end;
    end = std::max(end, interval.end);
  }
}

}  // namespace

void raise_overlap(const CollectiveTraits &traits) {
  const char *remedy = traits.send.per_rank == traits.recv.per_rank ? "pass the same pointer for both"
                       : traits.send.per_rank                       ? "pass this rank's own block of send as recv"
                                                                    : "pass this rank's own block of recv as send";
  fail(COHORT_ERR_ARGUMENT, "send and recv overlap. To work in place, ", remedy,
       traits.varies && traits.send.per_rank && traits.recv.per_rank ? ", with the same counts and offsets" : "");
}

[[gnu::flatten]] collectives::BlockArrays check_blocks(collectives::Call &call, Blocks send_blocks, Blocks recv_blocks,
                                                       int rank, int size) {
  const CollectiveTraits &traits = call.traits();
  const auto ranks = static_cast<size_t>(size);
  const bool both_per_rank = traits.send.per_rank && traits.recv.per_rank;
  const bool is_root = rank == call.root;
  const bool has_arrays = !traits.is_rooted() || is_root;
  collectives::BlockArrays layout(!has_arrays ? 0 : both_per_rank ? 4 * ranks : 2 * ranks);

  static constexpr size_t zero = 0;
  std::span<size_t> room(layout);
  const auto buffer = [&](Side side, const void *base, Blocks blocks, const char *counts_name) -> BlockList {
    if (!side.is_used(is_root)) return {};
    if (!side.per_rank) return {base, {&call.count, 1}, {&zero, 1}, 0, call.element_size};
    const std::span counts = room.first(ranks);
    const std::span offsets = room.subspan(ranks, ranks);
    room = room.subspan(2 * ranks);
    keep(blocks, counts, offsets, both_per_rank ? counts_name : "counts");
    return {base, counts, offsets, static_cast<size_t>(rank), call.element_size};
  };
  const BlockList send = buffer(traits.send, call.send, send_blocks, "send_counts");
  if (call.collective == COHORT_REDUCE_SCATTERV) call.count = send.counts[send.own];
  const BlockList recv = buffer(traits.recv, call.recv, recv_blocks, "recv_counts");

  const Extent sent = check_extent(send, "send");
  const Extent received = check_extent(recv, "recv");
  if (send.is_used() && recv.is_used() && send.counts[send.own] != recv.counts[recv.own]) {
    fail(COHORT_ERR_ARGUMENT, "rank ", rank, " sends ", send.counts[send.own], " elements to itself, but expects ",
         recv.counts[recv.own]);
  }
  call.in_place = static_cast<int>(is_in_place(send, recv, both_per_rank));
  const bool may_meet = call.in_place == 0 && overlap(send.base, sent.bytes, recv.base, received.bytes);
  if (may_meet || !received.ascends) check_overlap(send, recv, call);

  if (traits.send.per_rank && has_arrays) {
    call.send_counts = send.counts.data();
    call.send_offsets = send.offsets.data();
  }
  if (traits.recv.per_rank && has_arrays) {
    call.recv_counts = recv.counts.data();
    call.recv_offsets = recv.offsets.data();
  }
  if (traits.sizes_are_shared()) {
    const std::span counts = traits.send.per_rank ? send.counts : recv.counts;
    for (const size_t count : counts) call.signature.count += count;
    call.signature.counts_digest = static_cast<uint32_t>(digest_of(counts));
  }
  return layout;
}

}  // namespace cohort::api
