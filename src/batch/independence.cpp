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

void Independence::note_bounds(const exchange::Field &field) {
  for (const bool writes : {false, true}) {
    const auto [begin, end] =
        (writes ? field.graph->targets(field.direction) : field.graph->sources(field.direction)).range;
    note(writes ? field.to : field.from, static_cast<size_t>(begin) * field.item_bytes,
         static_cast<size_t>(end - begin) * field.item_bytes, writes);
  }
  ++user_;
}

void Independence::note_items(const exchange::Field &field) {
  for (const exchange::Partner &partner : field.graph->partners()) {
    const exchange::Partner &moving = field.moving_part(partner);
    for (const bool writes : {false, true}) {
      (writes ? exchange::target : exchange::source)(moving, field.direction)
          .for_each_run([&](ptrdiff_t offset, size_t items) {
            note(writes ? field.to : field.from, static_cast<size_t>(offset) * field.item_bytes,
                 items * field.item_bytes, writes);
          });
    }
  }
  ++user_;
}

void Independence::require(std::span<const collectives::Call> calls, const DerivedCalls &derived,
                           std::span<const messages::SendRecv> messages, std::span<const exchange::Field> fields,
                           int rank, int size) {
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

  // Fields seldom share an array, and then their bounds settle it.
  const uint32_t first_field = user_;
  for (const exchange::Field &field : fields) note_bounds(field);
  if (find_clash().first == nullptr) return;
  std::erase_if(uses_, [&](const Use &use) { return use.user >= first_field; });
  user_ = first_field;
  for (const exchange::Field &field : fields) note_items(field);
  const auto [writer, other] = find_clash();
  if (writer == nullptr) return;

  const auto name = [&](size_t user) {
    return user < calls.size()  ? concat("collective ", user + 1, ", ", progress::describe(calls[user].signature), ",")
           : user < first_field ? concat("point-to-point call ", user - calls.size() + 1)
                                : concat("exchange ", user - first_field + 1);
  };
  fail(COHORT_ERR_ARGUMENT, "the batch's ", name(writer->user), " writes memory that its ", name(other->user),
       " uses too; the calls of a batch must be independent");
}

std::pair<const Independence::Use *, const Independence::Use *> Independence::find_clash() {
  std::ranges::sort(uses_, {}, &Use::begin);
  // Of the reads and of the writes so far: the one that reaches furthest, and the same among the other users'.
  std::array<std::array<const Use *, 2>, 2> furthest{};
  for (const Use &use : uses_) {
    for (const bool writes : {true, false}) {
      for (const Use *earlier : furthest[writes]) {
        if (earlier == nullptr || earlier->user == use.user || use.begin >= earlier->end) continue;
        if (writes || use.writes) return use.writes ? std::pair(&use, earlier) : std::pair(earlier, &use);
      }
    }
    auto &[first, second] = furthest[use.writes];
    if (first == nullptr || use.end > first->end) {
      if (first != nullptr && first->user != use.user) second = first;
      first = &use;
    } else if (first->user != use.user && (second == nullptr || use.end > second->end)) {
      second = &use;
    }
  }
  return {};
}

}  // namespace cohort::batch
