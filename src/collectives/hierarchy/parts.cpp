#include "collectives/hierarchy/parts.hpp"

#include <algorithm>
#include <functional>

namespace cohort::collectives {
namespace {

bool is_in_place(const Call &call, size_t rank) {
  if (call.send == nullptr || call.recv == nullptr || call.count == 0) return false;
  const auto own = [&](const void *buffer, Side side, const size_t *offsets) {
    const size_t first = !side.per_rank ? 0 : offsets != nullptr ? offsets[rank] : rank * call.count;
    return static_cast<const std::byte *>(buffer) + first * call.element_size;
  };
  return own(call.send, call.traits().send, call.send_offsets) == own(call.recv, call.traits().recv, call.recv_offsets);
}

// The task's frame keeps the call and its arrays.
progress::Task run_kept(Team &team, Call call, [[maybe_unused]] BlockArrays layout) {
  call.in_place = static_cast<int>(is_in_place(call, static_cast<size_t>(team.rank())));
  co_await team.start(call);
}

}  // namespace

Parts::Parts(const Call &call) : model_(call) {
  model_.send_counts = model_.send_offsets = model_.recv_counts = model_.recv_offsets = nullptr;
  model_.has_factor = 0;
  model_.patience = 0;  // another stage may be able to go on
}

Parts Parts::elements(const Call &call) { return Parts(call); }

Parts Parts::partials(const Call &call) {
  Parts parts(call);
  if (!call.reduction.is_direct()) {
    parts.model_.reduction = call.reduction.of_partials();
    parts.model_.element_size = call.reduction.partial_size();
    parts.model_.dtype = reduce::opaque_kind;
    parts.model_.op = reduce::user_commuting_kind;
  }
  return parts;
}

Parts Parts::signals(const Call &call) {
  Parts parts(call);
  parts.model_.element_size = 1;
  parts.model_.dtype = COHORT_BYTE;
  return parts;
}

Call Parts::describe(const Team &team, cohort_collective_t collective, const void *send, void *recv, size_t count,
                     int root) const {
  const CollectiveTraits &traits = traits_of(collective);
  Call call = model_;
  call.collective = collective;
  call.root = root;
  call.send = traits.send.is_used(team.rank() == root) ? send : nullptr;
  call.recv = traits.recv.is_used(team.rank() == root) ? recv : nullptr;
  call.count = count;
  if (!traits.reduces) call.op = 0;
  return call;
}

progress::Task Parts::run(Team &team, cohort_collective_t collective, const void *send, void *recv, size_t count,
                          int root) const {
  return run_kept(team, describe(team, collective, send, recv, count, root), {});
}

bool Parts::are_equal(std::span<const size_t> counts) {
  return std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end();
}

progress::Task Parts::run_listed(Team &team, cohort_collective_t collective, const void *send, void *recv,
                                 size_t own_count, BlockArrays layout, int root) const {
  const auto ranks = static_cast<size_t>(team.size());
  Call call = describe(team, collective, send, recv, own_count, root);
  const CollectiveTraits &traits = call.traits();
  if (!traits.is_rooted() || team.rank() == root) {
    if (traits.send.per_rank) {
      call.send_counts = layout.data();
      call.send_offsets = call.send_counts + ranks;
    }
    if (traits.recv.per_rank) {
      call.recv_counts = layout.data() + layout.size() - 2 * ranks;
      call.recv_offsets = call.recv_counts + ranks;
    }
  }
  return run_kept(team, call, std::move(layout));
}

}  // namespace cohort::collectives
