// Turns the arguments of a collective into a checked call.
#pragma once

#include <memory>

#include "api/arguments.hpp"
#include "collectives/call.hpp"

namespace cohort::api {

// What a collective doesn't take stays zero.
struct Arguments {
  const void *send = nullptr;
  void *recv = nullptr;
  size_t count = 0;
  cohort_dtype_t dtype = 0;
  cohort_op_t op = 0;
  int root = 0;
};

// The further arguments of a v form, for one side.
struct Blocks {
  const size_t *counts = nullptr;
  const size_t *offsets = nullptr;
};

[[noreturn]] void raise_overlap(const CollectiveTraits &traits);

// Everything but the buffers' sizes and places. Inlined, so that for constant traits most of it falls away.
[[gnu::always_inline]] inline collectives::Call describe_call(cohort_collective_t collective,
                                                              const CollectiveTraits traits, const Arguments &arguments,
                                                              int rank, int size, uint64_t sequence) {
  collectives::Call call;
  call.collective = collective;
  call.element_size = collective == COHORT_BARRIER ? 0 : reduce::element_size(arguments.dtype);
  // In place: a copy would read back what has just been stored, in wider loads, which stalls for about 10 ns.
  if (traits.reduces) std::construct_at(&call.reduction, arguments.dtype, arguments.op);
  if (traits.is_rooted()) require_rank(arguments.root, size, "root");
  call.root = arguments.root;
  call.send = traits.send.is_used(rank == call.root) ? arguments.send : nullptr;
  call.recv = traits.recv.is_used(rank == call.root) ? arguments.recv : nullptr;
  call.count = arguments.count;
  call.send_counts = call.send_offsets = call.recv_counts = call.recv_offsets = nullptr;
  call.dtype = arguments.dtype;
  call.op = arguments.op;
  call.in_place = 0;
  call.has_factor = static_cast<int>(call.reduction.operator_kind() == reduce::premul_sum_kind);
  call.factor = call.reduction.factor();
  call.memory = COHORT_MEMORY_HOST;
  call.patience = 0;
  call.stream = nullptr;
  call.signature = {.sequence = sequence,
                    .count = traits.varies ? 0 : call.count,
                    .element_size = static_cast<uint32_t>(call.element_size),
                    .root = call.root,
                    .counts_digest = 0,
                    .collective = static_cast<uint8_t>(collective),
                    .dtype = static_cast<uint8_t>(reduce::type_kind(call.dtype)),
                    .op = static_cast<uint16_t>(call.reduction.operator_kind())};
  return call;
}

// For a call whose blocks have one size. Finds out whether it is in place.
[[gnu::always_inline]] inline void check_buffers(cohort_collective_t collective, const CollectiveTraits traits,
                                                 collectives::Call &call, int rank, int size) {
  const size_t block = bytes_of(call.count, call.element_size);
  // Also where this rank holds one block, so that all ranks refuse.
  const size_t whole =
      traits.send.per_rank || traits.recv.per_rank ? bytes_of(block, static_cast<size_t>(size)) : block;
  const auto extent = [&](Side side) { return !side.is_used(rank == call.root) ? 0 : side.per_rank ? whole : block; };
  const size_t send_bytes = extent(traits.send);
  const size_t recv_bytes = collective == COHORT_EXSCAN && rank == 0 && call.recv == nullptr ? 0 : extent(traits.recv);
  require_buffer(call.send, send_bytes, "send");
  require_buffer(call.recv, recv_bytes, "recv");
  if (!overlap(call.send, send_bytes, call.recv, recv_bytes)) return;
  const auto own = [&](Side side) { return side.per_rank ? block * static_cast<size_t>(rank) : 0; };
  if (address(call.send) + own(traits.send) != address(call.recv) + own(traits.recv)) raise_overlap(call.traits());
  call.in_place = 1;
}

// The same for a v form. The call points into the result.
collectives::BlockArrays check_blocks(collectives::Call &call, Blocks send, Blocks recv, int rank, int size);

}  // namespace cohort::api
