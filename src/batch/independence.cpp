#include "batch/independence.hpp"

#include <algorithm>

namespace cohort::batch {

void Independence::note(const void *base, size_t offset, size_t bytes, bool writes) {
  const uintptr_t begin = reinterpret_cast<uintptr_t>(base) + offset;
  if (base != nullptr && bytes != 0) uses_.push_back({begin, begin + bytes, user_, writes});
}

// In a call in place, the block that the send and the receive buffer share is noted once. Only a reduction writes it.
void Independence::note(const collectives::Call &call, size_t rank, size_t size) {
  const CollectiveTraits &traits = call.traits();
  const size_t unit = call.element_size;
  const size_t block = call.count * unit;
  const bool changes_own = call.in_place == 0 || traits.reduces;
  const auto note_others = [&](const void *base, const size_t *counts, const size_t *offsets, bool writes) {
    if (counts == nullptr) {
      note(base, 0, rank * block, writes);
      note(base, (rank + 1) * block, (size - rank - 1) * block, writes);
    }
    for (size_t other = 0; counts != nullptr && other < size; ++other) {
      if (other != rank) note(base, offsets[other] * unit, counts[other] * unit, writes);
    }
  };
  const auto note_own = [&](Side side, const void *base, const size_t *counts, const size_t *offsets, bool writes) {
    if (counts != nullptr) return note(base, offsets[rank] * unit, counts[rank] * unit, writes);
    note(base, side.per_rank ? rank * block : 0, block, writes);
  };

  if (call.in_place == 0) note_own(traits.send, call.send, call.send_counts, call.send_offsets, false);
  note_own(traits.recv, call.recv, call.recv_counts, call.recv_offsets, changes_own);
  if (traits.send.per_rank && (call.in_place == 0 || !traits.recv.per_rank)) {
    note_others(call.send, call.send_counts, call.send_offsets, false);
  }
  if (traits.recv.per_rank) note_others(call.recv, call.recv_counts, call.recv_offsets, true);
}

void Independence::require(std::span<const collectives::Call> calls, const DerivedCalls &derived,
                           std::span<const messages::SendRecv> messages, int rank, int size) {
  uses_.clear();
  for (const DerivedCalls::Entry &entry : derived.all()) {
    user_ = static_cast<uint32_t>(entry.call);
    entry.steps->list_uses(
        [this](const void *base, size_t offset, size_t bytes, bool writes) { note(base, offset, bytes, writes); });
  }
  user_ = 0;
  for (const collectives::Call &call : calls) {
    note(call, static_cast<size_t>(rank), static_cast<size_t>(size));
    ++user_;
  }
  for (const messages::SendRecv &exchange : messages) {
    const size_t shared = exchange.send == exchange.recv ? std::min(exchange.send_bytes, exchange.recv_bytes) : 0;
    note(exchange.send, shared, exchange.send_bytes - shared, false);
    note(exchange.recv, 0, exchange.recv_bytes, true);
    ++user_;
  }

  const auto name = [&](size_t user) {
    return user < calls.size() ? concat("collective ", user + 1, ", ", progress::describe(calls[user].signature), ",")
                               : concat("point-to-point call ", user - calls.size() + 1);
  };
  std::ranges::sort(uses_, {}, &Use::begin);
  Use read{};  // those that reach furthest so far
  Use written{};
  for (const Use &use : uses_) {
    const Use *clash = use.begin < written.end ? &written : use.writes && use.begin < read.end ? &read : nullptr;
    if (clash != nullptr) {
      fail(COHORT_ERR_ARGUMENT, "the batch's ", name(use.writes ? use.user : clash->user), " writes memory that its ",
           name(use.writes ? clash->user : use.user), " uses too; the calls of a batch must be independent");
    }
    Use &furthest = use.writes ? written : read;
    if (use.end > furthest.end) furthest = use;
  }
}

}  // namespace cohort::batch
