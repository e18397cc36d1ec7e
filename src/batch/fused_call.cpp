#include "batch/fused_call.hpp"

#include <algorithm>
#include <cstring>
#include "support/rounding.hpp"

namespace cohort::batch {
namespace {

// The largest alignment that a type of this size can need.
constexpr size_t alignment_of(size_t size) { return std::clamp(size & -size, size_t{1}, size_t{64}); }

// Like memcpy, but a scalar makes no call, and an empty copy takes NULL.
[[gnu::always_inline]] inline void copy(void *to, const void *from, size_t bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else if (bytes != 0) {
    std::memcpy(to, from, bytes);
  }
}

struct BlockBounds {
  size_t offset, bytes;
};

// Where one rank's block lies in a buffer that has a block for each rank.
BlockBounds block_of(const collectives::Call &call, const size_t *counts, const size_t *offsets, int rank) {
  if (counts != nullptr) return {offsets[rank] * call.element_size, counts[rank] * call.element_size};
  const size_t bytes = call.count * call.element_size;
  return {bytes * static_cast<size_t>(rank), bytes};
}

void put_factor(std::byte *block, const FusedEntry &entry) {
  std::memcpy(block + entry.block - sizeof(double), &entry.call->factor, sizeof(double));
}

}  // namespace

collectives::Call opaque_allreduce(const reduce::Reduction &reduction) {
  return collectives::internal_call({.collective = COHORT_ALLREDUCE, .count = 1, .reduction = &reduction});
}

bool FusedCall::add(FusedEntry &entry, size_t count, int ranks, size_t limit) {
  const collectives::Call &call = *entry.call;
  const size_t unit = kind_.payload == FusionKind::partials ? call.reduction.partial_size() : call.element_size;
  const size_t alignment = call.traits().reduces ? alignment_of(unit) : 1;
  size_t block = count * unit;
  if (kind_.payload == FusionKind::bytes && call.has_factor != 0) block = round_up(block + sizeof(double), alignment);
  const bool holds_all_blocks = call.traits().send.per_rank && !traits_of(kind_.collective).send.per_rank;

  const size_t offset = round_up(filled_, alignment);
  const size_t end = offset + block * (holds_all_blocks ? static_cast<size_t>(ranks) : 1);
  if (end > limit) return false;
  entry.offset = static_cast<uint32_t>(offset);
  entry.block = static_cast<uint32_t>(block);
  filled_ = end;
  alignment_ = std::max(alignment_, alignment);
  ++calls_;
  return true;
}

// Never 0: an allgather stands for a barrier only if it moves something.
size_t FusedCall::stride() const { return round_up(std::max(filled_, size_t{1}), alignment_); }

size_t FusedCall::memory_bytes(int ranks) const {
  if (calls_ < 2) return 0;
  const CollectiveTraits &traits = traits_of(kind_.collective);
  const auto shares = [&](Side side) { return side.per_rank ? static_cast<size_t>(ranks) : 1; };
  return (shares(traits.send) + shares(traits.recv)) * stride();
}

void FusedCall::seal(std::span<const FusedEntry> entries, std::byte *memory, const Packing &packing) {
  entries_ = entries;
  if (calls_ < 2) {
    kind_.payload = FusionKind::alone;
    return;
  }
  if (kind_.payload == FusionKind::partials) {
    const bool commutes =
        std::ranges::all_of(entries, [](const FusedEntry &p) { return p.call->reduction.commutes(); });
    call_ = opaque_allreduce(reduce::Reduction(&combine, this, stride(), commutes));
  } else {
    const cohort_dtype_t dtype = kind_.payload == FusionKind::elements ? kind_.dtype : COHORT_BYTE;
    call_ = collectives::internal_call({.collective = kind_.collective,
                                        .count = stride() / reduce::element_size(dtype),
                                        .dtype = dtype,
                                        .op = kind_.op,
                                        .root = kind_.root});
  }

  const CollectiveTraits &traits = call_.traits();
  const auto is_used = [&](Side side) { return side.is_used(packing.rank == call_.root); };
  in_ = memory;
  in_stride_ = traits.recv.per_rank ? stride() : 0;
  if (traits.send.per_rank) {
    out_ = in_ + std::max(in_stride_ * static_cast<size_t>(packing.size), stride());
  } else {
    out_ = in_ + in_stride_ * static_cast<size_t>(packing.rank);
    call_.in_place = static_cast<int>(is_used(traits.send) && is_used(traits.recv));
  }
  call_.send = is_used(traits.send) ? out_ : nullptr;
  call_.recv = is_used(traits.recv) ? in_ : nullptr;
}

void FusedCall::pack(const Packing &packing) const {
  if (kind_.payload == FusionKind::alone) return;
  std::byte *const out = out_;
  const FusionKind::Payload payload = kind_.payload;
  for (const FusedEntry &entry : entries_) {
    const collectives::Call &call = *entry.call;
    if (payload == FusionKind::partials) {
      if (call.count != 0) call.reduction.widen(out + entry.offset, call.send, call.count);
    } else if (call.send == nullptr) {
      continue;
    } else if (call.collective != COHORT_ALLREDUCE && call.traits().send.per_rank) {
      pack_blocks(entry, packing.size);
    } else {
      copy(out + entry.offset, call.send, call.count * call.element_size);
      if (call.has_factor != 0) put_factor(out + entry.offset, entry);
    }
  }
}

void FusedCall::pack_blocks(const FusedEntry &entry, int ranks) const {
  const collectives::Call &call = *entry.call;
  const size_t step = call_.traits().send.per_rank ? stride() : entry.block;
  std::byte *place = out_ + entry.offset;
  for (int rank = 0; rank < ranks; ++rank, place += step) {
    const BlockBounds block = block_of(call, call.send_counts, call.send_offsets, rank);
    copy(place, static_cast<const std::byte *>(call.send) + block.offset, block.bytes);
    if (call.has_factor != 0) put_factor(place, entry);
  }
}

void FusedCall::unpack(Packing &packing) const {
  if (kind_.payload == FusionKind::alone) return;
  const bool folds_pairs = kind_.payload == FusionKind::bytes && packing.size == 2;
  for (const FusedEntry &entry : entries_) {
    const collectives::Call &call = *entry.call;
    if (call.recv == nullptr) continue;
    if (folds_pairs && call.collective == COHORT_ALLREDUCE && call.has_factor == 0) {
      const void *const inputs[] = {in_ + entry.offset, in_ + in_stride_ + entry.offset};
      call.reduction.fold(call.recv, inputs, packing.factors.data(), 2, call.count);
    } else {
      unpack_any(entry, packing);
    }
  }
}

void FusedCall::unpack_any(const FusedEntry &entry, Packing &packing) const {
  const collectives::Call &call = *entry.call;
  const CollectiveTraits &traits = call.traits();
  const bool holds_all_blocks = traits.send.per_rank && !call_.traits().send.per_rank;
  const std::byte *const first =
      in_ + entry.offset + (holds_all_blocks ? size_t{entry.block} * static_cast<size_t>(packing.rank) : 0);
  const auto from = [&](int rank) { return first + in_stride_ * static_cast<size_t>(rank); };

  if (kind_.payload == FusionKind::partials) {
    call.reduction.narrow(call.recv, first, call.count, packing.size);
  } else if (traits.reduces && kind_.payload == FusionKind::bytes) {
    const int ranks = call.collective == COHORT_SCAN     ? packing.rank + 1
                      : call.collective == COHORT_EXSCAN ? packing.rank
                                                         : packing.size;
    if (ranks == 0) return call.reduction.fill_identity(call.recv, call.count);
    for (int rank = 0; rank < ranks; ++rank) {
      const auto index = static_cast<size_t>(rank);
      packing.inputs[index] = from(rank);
      if (call.has_factor != 0)
        copy(&packing.factors[index], from(rank) + entry.block - sizeof(double), sizeof(double));
    }
    call.reduction.fold(call.recv, packing.inputs.data(), packing.factors.data(), ranks, call.count);
  } else if (traits.recv.per_rank) {
    for (int rank = 0; rank < packing.size; ++rank) {
      if (rank == packing.rank && call.in_place != 0) continue;
      const BlockBounds block = block_of(call, call.recv_counts, call.recv_offsets, rank);
      copy(static_cast<std::byte *>(call.recv) + block.offset, from(rank), block.bytes);
    }
  } else if (traits.reduces || call.in_place == 0) {
    copy(call.recv, from(call.root), call.count * call.element_size);
  }
}

void FusedCall::combine(const void *left, void *right, size_t count, cohort_dtype_t /*dtype*/, void *fused) {
  if (count == 0) return;  // otherwise it is 1
  for (const FusedEntry &entry : static_cast<const FusedCall *>(fused)->entries_) {
    void *const result = static_cast<std::byte *>(right) + entry.offset;
    entry.call->reduction.combine(result, static_cast<const std::byte *>(left) + entry.offset, result,
                                  entry.call->count);
  }
}

}  // namespace cohort::batch
