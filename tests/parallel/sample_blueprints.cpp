// Blueprints to test with: random ones, and a few regular ones.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/parallel/blueprint.hpp"

namespace cohort::test {
namespace {

int64_t between(Dice &dice, int64_t low, int64_t high) {
  return low + static_cast<int64_t>(dice.below(static_cast<size_t>(high - low + 1)));
}

size_t cells_of(const cohort_box_t &box, size_t axes) {
  return std::accumulate(box.shape, box.shape + axes, size_t{1}, std::multiplies());
}

// Lays a box out behind the `used` items of an array: dense, or with axes in any order, padded and reversed.
void place(cohort_box_t &box, size_t axes, size_t &used, Dice &dice) {
  box.offset = used + (dice.one_in(3) ? dice.below(5) : 0);
  used = box.offset + cells_of(box, axes);
  std::ranges::fill(box.strides, 0);
  if (cells_of(box, axes) == 0 || dice.one_in(4)) return;
  std::vector<size_t> order(axes);
  std::iota(order.rbegin(), order.rend(), size_t{0});
  if (dice.one_in(2)) dice.shuffle(order);
  const bool may_reverse = dice.one_in(3);
  const size_t first = box.offset;
  size_t stride = dice.one_in(8) ? 2 : 1;
  for (const size_t axis : order) {
    const bool is_reversed = may_reverse && dice.one_in(2);
    box.strides[axis] = static_cast<ptrdiff_t>(is_reversed ? -stride : stride);
    if (is_reversed) box.offset += (box.shape[axis] - 1) * stride;
    stride *= box.shape[axis];
    if (dice.one_in(3)) stride += 1 + dice.below(1 + stride / 4);
  }
  used = first + stride;
}

// A global grid, and ways to pick boxes in it.
struct Grid {
  Dice &dice;
  Blueprint &blueprint;
  const size_t axes = blueprint.axes;
  const bool has_gaps = (blueprint.flags & COHORT_PATTERN_GAPS) != 0;
  const bool is_shared = (blueprint.flags & COHORT_PATTERN_SHARED) != 0;
  cohort_box_t whole{};

  void choose(size_t cells) {
    constexpr std::array<int64_t, 6> origins{0, 0, 0, -3, 1000003, -(int64_t{1} << 40)};
    const bool may_wrap = !dice.one_in(3);
    auto left = static_cast<double>(cells);
    for (size_t axis = 0; axis < axes; ++axis) {
      const double even = std::pow(left, 1 / static_cast<double>(axes - axis));
      const double scale = axis + 1 == axes ? 1 : dice.pick(std::array{0.3, 0.7, 1.0, 1.0, 1.5, 2.0});
      whole.shape[axis] = std::max<size_t>(1, static_cast<size_t>(std::lround(even * scale)));
      left /= static_cast<double>(whole.shape[axis]);
      whole.start[axis] = dice.pick(origins);
      if (may_wrap && !dice.one_in(3))
        blueprint.periods[axis] = whole.shape[axis] + (has_gaps && dice.one_in(3) ? 1 : 0);
    }
  }

  // Boxes that cover the grid once. Their faces need not line up, and some are empty.
  std::vector<cohort_box_t> tiles(size_t count) const {
    std::vector boxes{whole};
    const bool are_slabs = dice.one_in(3);
    size_t axis = dice.below(axes);
    while (boxes.size() < count) {
      if (!are_slabs) axis = dice.below(axes);
      cohort_box_t &low = boxes[dice.below(boxes.size())];
      cohort_box_t high = low;
      const size_t extent = low.shape[axis];
      low.shape[axis] = dice.one_in(2) ? extent / 2 : dice.below(extent + 1);
      high.start[axis] += static_cast<int64_t>(low.shape[axis]);
      high.shape[axis] -= low.shape[axis];
      boxes.push_back(high);
    }
    if (dice.one_in(2)) dice.shuffle(boxes);
    return boxes;
  }

  // The same items by other coordinates. An empty box may claim to lie anywhere.
  void shift(cohort_box_t &box) const {
    for (size_t axis = 0; axis < axes && dice.one_in(4); ++axis) {
      const auto step = static_cast<int64_t>(cells_of(box, axes) == 0 ? 100 : blueprint.periods[axis]);
      box.start[axis] += between(dice, -3, 3) * step;
    }
  }

  // It may pass the grid's ends along two axes at most, which bounds its size.
  cohort_box_t any_box(bool may_leave) const {
    cohort_box_t box = whole;
    for (size_t axis = 0, beyond = 0; axis < axes; ++axis) {
      const auto extent = static_cast<int64_t>(whole.shape[axis]);
      if ((blueprint.periods[axis] != 0 || may_leave) && beyond < 2 && dice.one_in(2)) {
        ++beyond;
        box.start[axis] += between(dice, -extent, extent);
        box.shape[axis] = static_cast<size_t>(between(dice, 1, extent + 3));
      } else if (!dice.one_in(3)) {
        const int64_t skipped = between(dice, 0, extent - 1);
        box.start[axis] += skipped;
        box.shape[axis] = static_cast<size_t>(between(dice, 1, extent - skipped));
      }
    }
    return box;
  }

  // As where neighbours both keep the nodes on their common face.
  void overlap_neighbours(cohort_box_t &box) const {
    const size_t axis = dice.below(axes);
    const bool is_last = box.start[axis] + static_cast<int64_t>(box.shape[axis]) ==
                         whole.start[axis] + static_cast<int64_t>(whole.shape[axis]);
    if (!is_last || blueprint.periods[axis] != 0) ++box.shape[axis];
  }

  std::vector<cohort_box_t> owned_tiles(size_t count) const {
    std::vector<cohort_box_t> boxes = tiles(count);
    for (cohort_box_t &box : boxes) {
      if (is_shared && dice.one_in(2)) overlap_neighbours(box);
      if (has_gaps && dice.one_in(4)) box.shape[dice.below(axes)] /= 2;
      shift(box);
    }
    return boxes;
  }
};

void choose_boxes(Grid &grid) {
  Dice &dice = grid.dice;
  std::vector<Blueprint::Share> &shares = grid.blueprint.shares;
  const size_t ranks = shares.size();
  const auto deal = [&](const std::vector<cohort_box_t> &boxes, std::vector<cohort_box_t> Blueprint::Share::*side) {
    for (size_t i = 0; i < boxes.size(); ++i)
      (shares[boxes.size() == ranks ? i : dice.below(ranks)].*side).push_back(boxes[i]);
  };
  const auto some = [&] { return dice.one_in(2) ? ranks : 1 + dice.below(dice.one_in(8) ? 200 : 4 * ranks); };
  deal(grid.owned_tiles(some()), &Blueprint::Share::has_boxes);
  if (grid.is_shared && dice.one_in(2)) deal({grid.any_box(false)}, &Blueprint::Share::has_boxes);
  const bool wants_all = !dice.one_in(3);
  if (wants_all) deal(grid.tiles(some()), &Blueprint::Share::wants_boxes);
  for (size_t extra = wants_all && dice.one_in(2) ? 0 : 1 + dice.below(5); extra > 0; --extra)
    deal({grid.any_box(grid.has_gaps)}, &Blueprint::Share::wants_boxes);

  // In one array, the wanted boxes then lie over those that the rank has, or behind them, or partly are those.
  enum Relation { over, behind, keeping };
  const Relation relation = dice.pick(std::array{over, over, behind, keeping});
  for (Blueprint::Share &share : shares) {
    size_t used = 0;
    for (cohort_box_t &box : share.has_boxes) place(box, grid.axes, used, dice);
    if (relation == over) used = 0;
    for (cohort_box_t &box : share.wants_boxes) {
      grid.shift(box);
      place(box, grid.axes, used, dice);
    }
    if (relation == keeping)
      share.wants_boxes.insert(share.wants_boxes.end(), share.has_boxes.begin(), share.has_boxes.end());
    dice.shuffle(share.wants_boxes);
  }
}

void choose_widths(const Grid &grid, Blueprint::Share &share) {
  const size_t most_cells = 3 * cells_of(grid.whole, grid.axes) + 500;
  const bool are_even = grid.dice.one_in(2);
  cohort_box_t grown = grid.whole;
  for (size_t i = 0, first = grid.dice.below(grid.axes); i < grid.axes; ++i) {
    const size_t axis = (first + i) % grid.axes;
    const auto width = [&] { return grid.dice.below(grid.dice.one_in(5) ? 3 * grid.whole.shape[axis] : 4); };
    share.before[axis] = width();
    share.after[axis] = are_even ? share.before[axis] : width();
    for (;; share.before[axis] /= 2, share.after[axis] /= 2) {
      grown.shape[axis] = grid.whole.shape[axis] + share.before[axis] + share.after[axis];
      if (cells_of(grown, grid.axes) <= most_cells) break;
    }
  }
}

void choose_halo(Grid &grid) {
  std::vector<Blueprint::Share> &shares = grid.blueprint.shares;
  const std::vector<cohort_box_t> blocks = grid.owned_tiles(shares.size());
  const bool widths_differ = grid.dice.one_in(4);
  for (size_t rank = 0; rank < shares.size(); ++rank) {
    Blueprint::Share &share = shares[rank];
    share = shares[0];
    if (rank == 0 || widths_differ) choose_widths(grid, share);
    cohort_box_t own = blocks[rank];
    cohort_box_t all = own;
    for (size_t axis = 0; axis < grid.axes; ++axis) all.shape[axis] += share.before[axis] + share.after[axis];
    size_t used = 0;
    place(all, grid.axes, used, grid.dice);
    own.offset = all.offset;
    for (size_t axis = 0; axis < grid.axes; ++axis) {
      own.strides[axis] = all.strides[axis];
      own.offset += share.before[axis] * static_cast<size_t>(all.strides[axis]);
    }
    share.has_boxes = {own};
  }
}

// Appends stretches of all that a list of indices may turn out to be: runs, strides, boxes, repeats and noise.
void choose_stretches(Dice &dice, const std::vector<int64_t> &from, size_t count, std::vector<int64_t> &ids) {
  const size_t longest = dice.one_in(2) ? 12 : count;
  while (!from.empty() && count > 0) {
    const size_t length = 1 + dice.below(std::min(count, longest));
    const size_t first = dice.below(from.size());
    const size_t row = dice.one_in(2) ? length : 1 + dice.below(9);
    const size_t step = dice.pick(std::array<size_t, 6>{1, 1, 1, 3, from.size() - 1, length < 20 ? 0U : 2U});
    const size_t pitch = 1 + dice.below(30);
    const bool is_noise = dice.one_in(3);
    for (size_t i = 0; i < length; ++i)
      ids.push_back(is_noise ? dice.pick(from) : from[(first + i % row * step + i / row * pitch) % from.size()]);
    count -= length;
  }
}

void choose_ids(Blueprint &blueprint, Dice &dice, size_t items) {
  const size_t ranks = blueprint.shares.size();
  blueprint.is_numbered = dice.one_in(4);
  std::vector<int64_t> ids(items);
  const uint64_t factor =
      blueprint.is_numbered ? 1 : dice.pick(std::array<uint64_t, 4>{1, 1 << 20, dice.bits() | 1, INT64_MAX});
  for (size_t i = 0; i < items; ++i) ids[i] = static_cast<int64_t>(i * factor & INT64_MAX);
  if (!blueprint.is_numbered && dice.one_in(2)) dice.shuffle(ids);

  const auto sprinkle = [&](std::vector<int64_t> &list, int64_t id) {
    for (size_t n = dice.below(4); n > 0; --n) list.insert(list.begin() + between(dice, 0, std::ssize(list)), id);
  };
  auto next = ids.begin();
  for (size_t rank = 0; rank < ranks; ++rank) {
    Blueprint::Share &share = blueprint.shares[rank];
    const int64_t left = ids.end() - next;
    const int64_t most = std::min(left, 2 * left / static_cast<int64_t>(ranks - rank));
    const int64_t own = rank + 1 == ranks ? left : dice.one_in(6) ? 0 : between(dice, 0, most);
    share.has_ids.assign(next, next + own);
    next += own;
    if (!blueprint.is_numbered) {
      if ((blueprint.flags & COHORT_PATTERN_SHARED) != 0)
        choose_stretches(dice, ids, dice.below(items / ranks + 2), share.has_ids);
      if (dice.one_in(3)) sprinkle(share.has_ids, -1);
    }
    // The usual array of a mesh: the rank's own nodes, and then its ghosts.
    if (dice.one_in(3))
      share.wants_ids = dice.one_in(2) ? share.has_ids : std::vector<int64_t>(share.has_ids.size(), -1);
    if (!dice.one_in(6)) choose_stretches(dice, ids, dice.below(2 * items / ranks + 3), share.wants_ids);
    if (dice.one_in(3)) sprinkle(share.wants_ids, dice.one_in(2) ? -7 : INT64_MIN);
    if ((blueprint.flags & COHORT_PATTERN_GAPS) != 0)
      sprinkle(share.wants_ids, static_cast<int64_t>(items * factor & INT64_MAX));
  }
}

void choose_ranks(Blueprint &blueprint, Dice &dice, size_t items) {
  const auto ranks = static_cast<int>(blueprint.shares.size());
  for (int rank = 0; rank < ranks; ++rank) {
    Blueprint::Share &share = blueprint.shares[static_cast<size_t>(rank)];
    std::vector<int> choices(dice.one_in(2) ? 0 : 20, rank);
    for (size_t n = 1 + dice.below(2 * blueprint.shares.size()); n > 0; --n)
      choices.push_back(dice.one_in(6) ? COHORT_NO_RANK : static_cast<int>(between(dice, 0, ranks - 1)));
    size_t left = dice.one_in(6) ? 0 : dice.below(2 * items / blueprint.shares.size() + 2);
    const size_t longest = dice.pick(std::array<size_t, 4>{0, 0, 5, left});
    const bool take_turns = dice.one_in(5);
    while (left > 0) {
      share.to.push_back(take_turns ? choices[share.to.size() % choices.size()] : dice.pick(choices));
      if (longest != 0) share.lengths.push_back(dice.below(std::min(longest, left) + 1));
      left -= longest != 0 ? share.lengths.back() : 1;
    }
    if (dice.one_in(5)) std::ranges::sort(share.to);
  }
}

}  // namespace

Blueprint random_blueprint(Blueprint::Kind kind, Dice &dice, int ranks, size_t items) {
  Blueprint blueprint(kind, ranks, 1 + dice.below(dice.one_in(4) ? COHORT_BOX_AXES : 3));
  if (kind != Blueprint::from_ranks && dice.one_in(4)) blueprint.flags |= COHORT_PATTERN_GAPS;
  if (kind != Blueprint::from_ranks && dice.one_in(4)) blueprint.flags |= COHORT_PATTERN_SHARED;
  if (kind == Blueprint::from_halo && dice.one_in(3)) blueprint.flags |= COHORT_PATTERN_FACES;
  if (kind == Blueprint::from_ids) {
    choose_ids(blueprint, dice, items);
  } else if (kind == Blueprint::from_ranks) {
    choose_ranks(blueprint, dice, items);
  } else {
    Grid grid{dice, blueprint};
    grid.choose(items);
    kind == Blueprint::from_halo ? choose_halo(grid) : choose_boxes(grid);
  }
  return blueprint;
}

std::vector<cohort_box_t> slabs(const std::vector<size_t> &shape, size_t axis, int ranks) {
  std::vector<cohort_box_t> boxes(static_cast<size_t>(ranks));
  for (size_t rank = 0; rank < boxes.size(); ++rank) {
    std::ranges::copy(shape, boxes[rank].shape);
    const size_t first = shape[axis] * rank / boxes.size();
    boxes[rank].start[axis] = static_cast<int64_t>(first);
    boxes[rank].shape[axis] = shape[axis] * (rank + 1) / boxes.size() - first;
  }
  return boxes;
}

Blueprint periodic_halo(const std::vector<size_t> &shape, size_t width, int ranks) {
  Blueprint blueprint(Blueprint::from_halo, ranks, shape.size());
  std::ranges::copy(shape, blueprint.periods.begin());
  const std::vector<cohort_box_t> blocks = slabs(shape, 0, ranks);
  for (size_t rank = 0; rank < blocks.size(); ++rank) {
    blueprint.shares[rank].has_boxes = {blocks[rank]};
    blueprint.shares[rank].before.fill(width);
    blueprint.shares[rank].after.fill(width);
  }
  return blueprint;
}

Blueprint transposition(const std::vector<size_t> &shape, int ranks) {
  Blueprint blueprint(Blueprint::from_boxes, ranks, shape.size());
  const std::vector<cohort_box_t> before = slabs(shape, 0, ranks);
  std::vector<cohort_box_t> after = slabs(shape, shape.size() - 1, ranks);
  for (size_t rank = 0; rank < after.size(); ++rank) {
    for (size_t axis = 0, stride = 1; axis < shape.size(); stride *= after[rank].shape[axis++])
      after[rank].strides[axis] = static_cast<ptrdiff_t>(stride);
    blueprint.shares[rank].has_boxes = {before[rank]};
    blueprint.shares[rank].wants_boxes = {after[rank]};
  }
  return blueprint;
}

}  // namespace cohort::test
