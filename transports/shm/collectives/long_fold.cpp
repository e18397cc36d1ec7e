#include "transports/shm/collectives/long_fold.hpp"

#include <span>

namespace cohort::shm {
namespace {

constexpr size_t lead_bytes = 2048;

// Calls fold(offset, elements) for each block of about `block_bytes`, with the inputs moved on to it.
template <class Fold>
void by_blocks(CallState &state, int ranks, size_t count, size_t block_bytes, int own_rank, Fold fold) {
  const std::span inputs(state.inputs.data(), static_cast<size_t>(ranks));
  const size_t unit = state.call->element_size;
  const size_t step = std::max(block_bytes / unit, size_t{1});
  for (size_t done = 0, fetched = 0; done < count; done += step) {
    const size_t offset = done * unit;
    const size_t end = std::min(count * unit, offset + step * unit + lead_bytes);
    for (int source = 0; source < ranks; ++source) {
      const auto *const input = static_cast<const std::byte *>(inputs[static_cast<size_t>(source)]);
      for (size_t at = fetched; source != own_rank && at < end; at += line_bytes)
        __builtin_prefetch(input + (at - offset));
    }
    fetched = end;
    const size_t length = std::min(step, count - done);
    fold(offset, length);
    for (const void *&input : inputs) input = static_cast<const std::byte *>(input) + length * unit;
  }
}

void fold_block(const CallState &state, std::byte *out, int ranks, size_t count) {
  state.site.services->fold(state.call, out, state.inputs.data(), state.factors.data(), ranks, count);
}

}  // namespace

void fold_prefetching(CallState &state, std::byte *out, int ranks, size_t count) {
  by_blocks(state, ranks, count, lead_bytes, state.rank,
            [&](size_t offset, size_t length) { fold_block(state, out + offset, ranks, length); });
}

// Blocks are short, so that reading and writing go on side by side.
void fold_past_caches(CallState &state, std::byte *out, int ranks, size_t count) {
  alignas(line_bytes) std::array<std::byte, 1024> block;
  const size_t unit = state.call->element_size;
  // Each block must end on a cache line, or the copy would have to fetch the partial lines at its ends.
  if (block.size() % unit != 0) return fold_block(state, out, ranks, count);
  const size_t head = std::min(count, -reinterpret_cast<uintptr_t>(out) % line_bytes / unit);
  const auto fold = [&](size_t offset, size_t length) {
    fold_block(state, block.data(), ranks, length);
    copy_past_caches(out + offset, block.data(), length * unit);
  };
  by_blocks(state, ranks, head, block.size(), COHORT_NO_RANK, fold);
  out += head * unit;
  by_blocks(state, ranks, count - head, block.size(), COHORT_NO_RANK, fold);
}

}  // namespace cohort::shm
