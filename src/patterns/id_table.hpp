// A map from ids to small values, in one flat array.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "support/pool.hpp"

namespace cohort::patterns {

// Open addressing with linear probing. Ids are not negative.
template <class Value>
class IdTable {
 public:
  explicit IdTable(size_t expected = 0) { allocate(std::bit_ceil(std::max<size_t>(expected + expected / 2 + 1, 16))); }

  // The id's value, which is `value` if it had none, and whether it had none.
  std::pair<Value *, bool> insert(int64_t id, const Value &value) {
    size_t place = place_of(id);
    if (slots_[place].id == id) return {&slots_[place].value, false};
    if (++count_ > slots_.size() - slots_.size() / 4) {
      grow();
      place = place_of(id);
    }
    slots_[place] = {id, value};
    return {&slots_[place].value, true};
  }
  Value find(int64_t id, const Value &otherwise) const {
    const Slot &slot = slots_[place_of(id)];
    return slot.id == id ? slot.value : otherwise;
  }
  // A probe ends in a branch that is hard to predict, so the processor doesn't overlap the misses by itself.
  void prefetch(int64_t id) const { __builtin_prefetch(&slots_[home_of(id)]); }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slot &slot : slots_) {
      if (slot.id >= 0) visit(slot.value);
    }
  }

 private:
  struct Slot {
    int64_t id;
    Value value;
  };

  // One multiplication alone would pile up ids whose stride is near a Fibonacci number.
  size_t home_of(int64_t id) const {
    const uint64_t product = static_cast<uint64_t>(id) * 0x9e3779b97f4a7c15U;
    return (product ^ product >> 32) * 0xd6e8feb86659fd93U >> shift_;
  }
  size_t place_of(int64_t id) const {
    size_t place = home_of(id);
    while (slots_[place].id != id && slots_[place].id >= 0) place = (place + 1) & (slots_.size() - 1);
    return place;
  }
  void allocate(size_t slots) {
    slots_.assign(slots, {-1, {}});
    shift_ = 64 - static_cast<unsigned>(std::countr_zero(slots));
  }
  void grow() {
    const pool::Array<Slot> old = std::exchange(slots_, {});
    allocate(2 * old.size());
    for (const Slot &slot : old) {
      if (slot.id >= 0) slots_[place_of(slot.id)] = slot;
    }
  }

  pool::Array<Slot> slots_;
  size_t count_ = 0;
  unsigned shift_ = 0;
};

// The same for ids that nearly fill a range: each is its own index. `absent` is no id's value.
template <class Value>
class DirectTable {
 public:
  DirectTable(int64_t least, int64_t greatest, const Value &absent)
      : least_(least), absent_(absent), values_(static_cast<size_t>(greatest - least) + 1, absent) {}

  // The id lies in the range.
  std::pair<Value *, bool> insert(int64_t id, const Value &value) {
    Value &slot = values_[static_cast<size_t>(id - least_)];
    const bool is_new = slot == absent_;
    if (is_new) slot = value;
    return {&slot, is_new};
  }
  Value find(int64_t id, const Value &otherwise) const {
    const auto index = static_cast<size_t>(id - least_);
    return index < values_.size() && values_[index] != absent_ ? values_[index] : otherwise;
  }
  void prefetch(int64_t id) const {
    __builtin_prefetch(&values_[std::min(static_cast<size_t>(id - least_), values_.size() - 1)]);
  }

 private:
  int64_t least_;
  Value absent_;
  pool::Array<Value> values_;
};

}  // namespace cohort::patterns
