#include "simulated_values.hpp"

#include <cstring>
#include <stdexcept>

#include "support/text.hpp"

namespace cohort::simulation {
namespace {

Value input(int rank, size_t block, size_t index) {
  const uint64_t seed = mix(mix(rank, block), index);
  return {seed, mix(seed, 1) | 1, mix(seed, 2), mix(seed, 3)};
}

size_t address_of(const Side &side, size_t block, size_t index) {
  return side.address + (side.offsets[block] + index) * value_bytes;
}

Value result_of(Outcome outcome, size_t block, size_t index) {
  Value value{};
  std::memcpy(&value, outcome.memory + address_of(outcome.layout->recv, block, index), value_bytes);
  return value;
}

bool same_bits(const Value &a, const Value &b) { return std::memcmp(&a, &b, sizeof a) == 0; }

bool is_scattered(cohort_collective_t collective) {
  return collective == COHORT_SCATTER || collective == COHORT_SCATTERV || collective == COHORT_ALLTOALL ||
         collective == COHORT_ALLTOALLV || collective == COHORT_REDUCE_SCATTER || collective == COHORT_REDUCE_SCATTERV;
}

bool is_right(const Call &call, int rank, size_t block, size_t index, const Value &result) {
  const cohort_collective_t collective = call.collective();
  const size_t sent_block = is_scattered(collective) ? rank : 0;
  if (!is_reduction(collective)) {
    const bool from_root = collective == COHORT_BROADCAST || (is_rooted(collective) && is_scattered(collective));
    return same_bits(result, input(from_root ? call.root : static_cast<int>(block), sent_block, index));
  }
  int ranks = call.size;
  if (collective == COHORT_SCAN) ranks = rank + 1;
  if (collective == COHORT_EXSCAN) ranks = rank;
  Value expected = identity;
  for (int source = 0; source < ranks; ++source) {
    const Value value = input(source, sent_block, index);
    expected = combined(expected, call.direct ? value : widened(value, source));
  }
  if (!call.direct && ranks > 0) expected = narrowed(expected, ranks);
  return result.sum == expected.sum && result.scale == expected.scale &&
         (call.algorithm->needs_commuting || result.shift == expected.shift);
}

}  // namespace

Value combined(const Value &a, const Value &b) {
  return {a.sum + b.sum, a.scale * b.scale, a.shift * b.scale + b.shift, mix(a.tree, b.tree)};
}

// Each leaves a mark, so that it shows if the wrong rank widens, or if a value is narrowed twice.
Value widened(Value value, int rank) {
  value.sum *= 2 * static_cast<uint64_t>(rank) + 3;
  return value;
}
Value narrowed(Value value, int ranks) {
  value.sum = mix(value.sum, ranks);
  return value;
}

std::vector<std::byte> initial_memory(const Layout &layout, size_t scratch_bytes) {
  std::vector memory(layout.scratch_address + scratch_bytes + 1, std::byte{0xa5});
  for (size_t block = 0; block < layout.send.counts.size(); ++block) {
    for (size_t i = 0; i < layout.send.counts[block]; ++i) {
      const Value value = input(layout.rank, block, i);
      std::memcpy(&memory[address_of(layout.send, block, i)], &value, value_bytes);
    }
  }
  return memory;
}

void require_right(Outcome outcome, Outcome first) {
  const Layout &layout = *outcome.layout;
  const bool copies_first = layout.call.collective() == COHORT_ALLREDUCE && layout.rank > 0;
  for (size_t block = 0; block < layout.recv.counts.size(); ++block) {
    for (size_t i = 0; i < layout.recv.counts[block]; ++i) {
      const Value result = result_of(outcome, block, i);
      if (copies_first ? same_bits(result, result_of(first, block, i))
                       : is_right(layout.call, layout.rank, block, i, result)) {
        continue;
      }
      throw std::runtime_error(concat(copies_first ? "other bits than rank 0's" : "wrong result", " on rank ",
                                      layout.rank, ", block ", block, ", element ", i));
    }
  }
}

void require_only_results_written(Outcome outcome) {
  const Layout &layout = *outcome.layout;
  std::vector<std::byte> expected = initial_memory(layout);
  for (size_t block = 0; block < layout.recv.counts.size(); ++block) {
    const size_t address = address_of(layout.recv, block, 0);
    if (const size_t count = layout.recv.counts[block])
      std::memcpy(&expected[address], outcome.memory + address, count * value_bytes);
  }
  if (std::memcmp(expected.data(), outcome.memory, expected.size()) != 0)
    throw std::runtime_error(concat("write outside the result on rank ", layout.rank));
}

}  // namespace cohort::simulation
