// One call of cohort_exchange or cohort_exchange_back, once it is checked.
#pragma once

#include "exchange/graph.hpp"
#include "reduce/reduction.hpp"
#include "support/caches.hpp"
#include "support/copy.hpp"

namespace cohort::exchange {

struct Field {
  Graph *graph = nullptr;
  uint32_t sequence = 0;  // among the graph's exchanges
  Direction direction = Direction::forward;
  const void *from = nullptr;
  void *to = nullptr;
  size_t element_size = 1;
  size_t item_bytes = 0;
  int type_kind = COHORT_BYTE;
  int operator_kind = COHORT_REPLACE;
  // Only if it folds.
  reduce::Reduction reduction{};  // NOLINT(readability-redundant-member-init): GCC warns without it
  uint64_t plan = 0;              // the number of the call that made the plan that it is part of

  bool folds() const { return operator_kind != COHORT_REPLACE; }
  bool is_in_place() const { return from == to; }
  // Whether a place that it writes may be one that it has yet to read.
  bool may_overwrite() const { return is_in_place() ? graph->may_overwrite() : buffers_overlap(); }
  // Whether the order of the partners' data matters.
  bool is_ordered() const { return direction == Direction::back && graph->may_fan_out(); }
  // Whether its result would leave the caches before anybody read it.
  bool bypasses_caches() const {
    return !folds() && graph->targets(direction).items * item_bytes >= local_caches().uncached_result;
  }
  // The graph's partner, or what is left of it if it is this rank and the field is in place.
  const Partner &moving_part(const Partner &partner) const {
    const Partner *part = &partner;
    if (is_in_place() && part == graph->self()) part = &graph->self_in_place(folds() || is_ordered());
    return *part;
  }

 private:
  bool buffers_overlap() const {
    const auto address = [&](const void *array, ptrdiff_t item) {
      return reinterpret_cast<uintptr_t>(array) + static_cast<uintptr_t>(item) * item_bytes;
    };
    const layout::Range read = graph->sources(direction).range;
    const layout::Range written = graph->targets(direction).range;
    return address(from, read.begin) < address(to, written.end) &&
           address(to, written.begin) < address(from, read.end) && !read.is_empty() && !written.is_empty();
  }
};

}  // namespace cohort::exchange
