#include "tests/parallel/blueprint.hpp"

#include <algorithm>
#include <unordered_map>

namespace cohort::test {
namespace {

constexpr Wire::End nobody{UINT32_MAX, 0};

Wire::End end_at(size_t rank, size_t offset) { return {static_cast<uint32_t>(rank), static_cast<uint32_t>(offset)}; }

cohort_box_t with_strides(cohort_box_t box, size_t axes) {
  if (std::any_of(box.strides, box.strides + axes, [](ptrdiff_t stride) { return stride != 0; })) return box;
  ptrdiff_t stride = 1;
  for (size_t axis = axes; axis-- > 0; stride *= static_cast<ptrdiff_t>(box.shape[axis])) box.strides[axis] = stride;
  return box;
}

bool is_empty(const cohort_box_t &box, size_t axes) { return std::count(box.shape, box.shape + axes, 0) != 0; }

// Calls visit(point, offset) for each item, the last axis fastest.
template <class Visit>
void for_each_cell(const cohort_box_t &given, size_t axes, Visit visit) {
  if (is_empty(given, axes)) return;
  const cohort_box_t box = with_strides(given, axes);
  Point point{};
  std::copy_n(box.start, axes, point.begin());
  for (size_t axis = 1; axis > 0;) {
    auto offset = static_cast<ptrdiff_t>(box.offset);
    for (size_t a = 0; a < axes; ++a) offset += (point[a] - box.start[a]) * box.strides[a];
    visit(point, static_cast<size_t>(offset));
    for (axis = axes; axis > 0; --axis) {
      if (++point[axis - 1] < box.start[axis - 1] + static_cast<int64_t>(box.shape[axis - 1])) break;
      point[axis - 1] = box.start[axis - 1];
    }
  }
}

// A halo's block, and the same with its layers, each with the strides and the offset that the call implies.
std::array<cohort_box_t, 2> block_and_surroundings(const Blueprint::Share &share, size_t axes) {
  cohort_box_t own = share.has_boxes[0];
  if (is_empty(own, axes)) return {own, own};
  const bool is_dense = std::all_of(own.strides, own.strides + axes, [](ptrdiff_t stride) { return stride == 0; });
  cohort_box_t all = own;
  for (size_t axis = 0; axis < axes; ++axis) {
    all.start[axis] -= static_cast<int64_t>(share.before[axis]);
    all.shape[axis] += share.before[axis] + share.after[axis];
  }
  all = with_strides(all, axes);
  std::copy_n(all.strides, axes, own.strides);
  size_t layers = 0;
  for (size_t axis = 0; axis < axes; ++axis) layers += share.before[axis] * static_cast<size_t>(all.strides[axis]);
  if (is_dense) own.offset = layers;
  all.offset = own.offset - layers;
  return {own, all};
}

// The owner of every cell of one period, or of the smallest grid that holds all blocks.
class Owners {
 public:
  explicit Owners(const Blueprint &blueprint) : blueprint_(blueprint) {
    size_t cells = 1;
    for (size_t axis = 0; axis < blueprint.axes; ++axis) {
      int64_t high = INT64_MIN;
      low_[axis] = INT64_MAX;
      for (const Blueprint::Share &share : blueprint.shares) {
        for (const cohort_box_t &box : share.has_boxes) {
          if (is_empty(box, blueprint.axes)) continue;
          low_[axis] = std::min(low_[axis], box.start[axis]);
          high = std::max(high, box.start[axis] + static_cast<int64_t>(box.shape[axis]));
        }
      }
      if (high == INT64_MIN) return;
      extents_[axis] = blueprint.periods[axis] != 0 ? static_cast<int64_t>(blueprint.periods[axis]) : high - low_[axis];
      cells *= static_cast<size_t>(extents_[axis]);
    }
    owners_.assign(cells, nobody);
  }

  // NULL outside the grid.
  Wire::End *find(const Point &point) {
    if (owners_.empty()) return nullptr;
    int64_t index = 0;
    for (size_t axis = 0; axis < blueprint_.axes; ++axis) {
      const int64_t extent = extents_[axis];
      int64_t along = point[axis] - low_[axis];
      if (along < 0 || along >= extent) {
        if (blueprint_.periods[axis] == 0) return nullptr;
        along = (along % extent + extent) % extent;
      }
      index = index * extent + along;
    }
    return &owners_[static_cast<size_t>(index)];
  }

 private:
  const Blueprint &blueprint_;
  Point low_{};
  Point extents_{};
  std::vector<Wire::End> owners_;
};

struct Oracle {
  const Blueprint &blueprint;
  const uint32_t own_rank;
  const size_t ranks = blueprint.shares.size();
  Wiring wiring{{}, std::vector<size_t>(ranks), std::vector<size_t>(ranks)};

  void have(Wire::End &owner, size_t rank, size_t offset) {
    wiring.has_items[rank] = std::max(wiring.has_items[rank], offset + 1);
    if (owner == nobody) owner = end_at(rank, offset);
  }

  void want(const Wire::End *owner, size_t rank, size_t offset) {
    wiring.wants_items[rank] = std::max(wiring.wants_items[rank], offset + 1);
    if (owner == nullptr || *owner == nobody) return;
    if (owner->rank == own_rank || rank == own_rank) wiring.wires.push_back({*owner, end_at(rank, offset)});
  }

  void want_layers(Owners &owners, size_t rank) {
    const std::array boxes = block_and_surroundings(blueprint.shares[rank], blueprint.axes);
    const cohort_box_t &own = boxes[0];
    for_each_cell(boxes[1], blueprint.axes, [&](const Point &point, size_t offset) {
      size_t axes_outside = 0;
      for (size_t axis = 0; axis < blueprint.axes; ++axis)
        axes_outside += static_cast<size_t>(point[axis] - own.start[axis]) >= own.shape[axis] ? 1 : 0;
      const bool is_wanted = (blueprint.flags & COHORT_PATTERN_FACES) != 0 ? axes_outside == 1 : axes_outside > 0;
      want(is_wanted ? owners.find(point) : nullptr, rank, offset);
    });
  }

  void wire_boxes() {
    const bool is_halo = blueprint.kind == Blueprint::from_halo;
    Owners owners(blueprint);
    for (size_t rank = 0; rank < ranks; ++rank) {
      const Blueprint::Share &share = blueprint.shares[rank];
      for (const cohort_box_t &box : share.has_boxes) {
        for_each_cell(is_halo ? block_and_surroundings(share, blueprint.axes)[0] : box, blueprint.axes,
                      [&](const Point &point, size_t offset) { have(*owners.find(point), rank, offset); });
      }
    }
    for (size_t rank = 0; rank < ranks; ++rank) {
      if (is_halo) want_layers(owners, rank);
      for (const cohort_box_t &box : blueprint.shares[rank].wants_boxes) {
        for_each_cell(box, blueprint.axes,
                      [&](const Point &point, size_t offset) { want(owners.find(point), rank, offset); });
      }
    }
  }

  void wire_ids() {
    std::unordered_map<int64_t, Wire::End> owners;
    for (size_t rank = 0; rank < ranks; ++rank) {
      size_t offset = 0;
      for (const int64_t id : blueprint.shares[rank].has_ids)
        have(owners.try_emplace(id, nobody).first->second, rank, offset++);
    }
    for (size_t rank = 0; rank < ranks; ++rank) {
      size_t offset = 0;
      for (const int64_t id : blueprint.shares[rank].wants_ids) {
        const auto owner = owners.find(id);
        want(id < 0 || owner == owners.end() ? nullptr : &owner->second, rank, offset++);
      }
    }
  }

  // Every item has one place at most that wants it, so the wires' order doesn't matter.
  void wire_ranks() {
    for (size_t rank = 0; rank < ranks; ++rank) {
      const Blueprint::Share &share = blueprint.shares[rank];
      for (size_t run = 0; run < share.to.size(); ++run) {
        const auto to = static_cast<size_t>(share.to[run]);
        for (size_t i = 0; i < (share.lengths.empty() ? 1 : share.lengths[run]); ++i) {
          const Wire::End owner = end_at(rank, wiring.has_items[rank]++);
          if (share.to[run] != COHORT_NO_RANK) want(&owner, to, wiring.wants_items[to]);
        }
      }
    }
  }
};

}  // namespace

cohort_result_t Blueprint::issue(cohort_group_t group, cohort_pattern_t *pattern, size_t *arriving) const {
  // A copy, since the arguments must not be needed after the call.
  const Share own = shares[static_cast<size_t>(std::max(cohort_rank(group), 0))];
  const auto axis_count = static_cast<int>(axes);
  const size_t *wraps = periods == Extents{} && cohort_rank(group) % 2 == 0 ? nullptr : periods.data();
  size_t ignored = 0;
  switch (kind) {
    case from_boxes:
      return cohort_pattern_from_boxes(axis_count, own.has_boxes.data(), own.has_boxes.size(), own.wants_boxes.data(),
                                       own.wants_boxes.size(), wraps, flags, group, pattern);
    case from_halo:
      return cohort_pattern_from_halo(axis_count, own.has_boxes.data(), own.before.data(), own.after.data(), wraps,
                                      flags, group, pattern);
    case from_ids:
      return cohort_pattern_from_ids(is_numbered ? nullptr : own.has_ids.data(), own.has_ids.size(),
                                     own.wants_ids.data(), own.wants_ids.size(), flags, group, pattern);
    default:
      return cohort_pattern_from_ranks(own.to.data(), own.lengths.empty() ? nullptr : own.lengths.data(), own.to.size(),
                                       group, arriving != nullptr ? arriving : &ignored, pattern);
  }
}

std::string Blueprint::describe() const {
  std::string text = std::array{"boxes", "a halo", "ids", "ranks"}[kind];
  if (kind == from_boxes || kind == from_halo) {
    text += " with periods";
    for (size_t axis = 0; axis < axes; ++axis) text.append(" ") += std::to_string(periods[axis]);
  }
  if (is_numbered) text += ", numbered";
  if ((flags & COHORT_PATTERN_GAPS) != 0) text += ", gaps";
  if ((flags & COHORT_PATTERN_SHARED) != 0) text += ", shared";
  if ((flags & COHORT_PATTERN_FACES) != 0) text += ", faces";
  return text;
}

Wiring wiring_of(const Blueprint &blueprint, int rank) {
  Oracle oracle{blueprint, static_cast<uint32_t>(rank)};
  if (blueprint.kind == Blueprint::from_ids) {
    oracle.wire_ids();
  } else if (blueprint.kind == Blueprint::from_ranks) {
    oracle.wire_ranks();
  } else {
    oracle.wire_boxes();
  }
  return std::move(oracle.wiring);
}

Pattern::Pattern(const Blueprint &blueprint, cohort_group_t group)
    : rank_(static_cast<size_t>(cohort_rank(group))),
      wiring_(wiring_of(blueprint, cohort_rank(group))),
      name_(blueprint.describe()) {
  size_t arriving = SIZE_MAX;
  SUCCEEDS(blueprint.issue(group, &handle_, &arriving));
  if (blueprint.kind == Blueprint::from_ranks && arriving != wiring_.wants_items[rank_])
    abandon(std::to_string(arriving) + " items arrive, not " + std::to_string(wiring_.wants_items[rank_]));
}

}  // namespace cohort::test
