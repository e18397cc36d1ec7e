// Equal nodes can each take an equal tile of blocks, and the best tiling is found exactly. But nodes may be unequal,
// and a prime number of them would make thin slabs. So the blocks are also dealt out by recursive bisection and in
// plain order, and the faces of each outcome are counted.
#include "patterns/decomposition.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "patterns/tilings.hpp"
#include "support/error.hpp"

namespace cohort::patterns {
namespace {

constexpr size_t most_axes = COHORT_BOX_AXES;

// Each choice of parts that is tried costs a few passes over the ranks.
size_t choices_to_try(size_t ranks) { return std::clamp<size_t>((size_t{1} << 16) / ranks, 3, 64); }

// The ranks of each node, in the order of the nodes' first ranks.
using Nodes = std::vector<std::vector<int>>;

Nodes ranks_by_node(std::span<const uint64_t> names) {
  Nodes nodes;
  std::unordered_map<uint64_t, size_t> numbers;
  for (size_t rank = 0; rank < names.size(); ++rank) {
    const auto [entry, is_new] = numbers.try_emplace(names[rank], nodes.size());
    if (is_new) nodes.emplace_back();
    nodes[entry->second].push_back(static_cast<int>(rank));
  }
  return nodes;
}

bool are_equal(const Nodes &nodes) {
  return std::ranges::all_of(nodes, [&](const std::vector<int> &node) { return node.size() == nodes[0].size(); });
}

Parts position_of(int block, const Parts &parts) {
  Parts position{};
  for (size_t axis = most_axes; axis-- > 0; block /= parts[axis]) position[axis] = block % parts[axis];
  return position;
}

// Where a piece begins. The longer pieces come first.
size_t start_of(const BlockGrid &grid, size_t axis, int piece) {
  const auto parts = static_cast<size_t>(grid.parts[axis]);
  const auto before = static_cast<size_t>(piece);
  return grid.shape[axis] / parts * before + std::min(grid.shape[axis] % parts, before);
}

size_t extent_of(const BlockGrid &grid, size_t axis, int piece) {
  return start_of(grid, axis, piece + 1) - start_of(grid, axis, piece);
}

// Gives the blocks of one grid to the nodes.
class Mapping {
 public:
  Mapping(const BlockGrid &grid, const Nodes &nodes, int ranks) : grid_(grid), nodes_(nodes) {
    for (int block = 0; block < ranks; ++block) positions_.push_back(position_of(block, grid.parts));
    const Tiling whole = best_tilings(grid, 1, ranks, 1)[0];
    cost_ = whole.cost;
    if (are_equal(nodes)) {
      const auto node_count = static_cast<int>(nodes.size());
      consider(by_tiles(best_tilings(grid, node_count, ranks / node_count, 1)[0].tile));
    }
    if (nodes.size() == 1) return;
    consider(in_order());
    std::vector<int> owners(positions_.size());
    std::vector<int> blocks(positions_.size());
    std::iota(blocks.begin(), blocks.end(), 0);
    bisect(blocks, 0, nodes.size(), owners);
    consider(std::move(owners));
  }

  const Cost &cost() const { return cost_; }

  Decomposition decomposition() const {
    Decomposition result{grid_, std::vector<int>(owners_.size())};
    std::vector<size_t> taken(nodes_.size());
    for (size_t block = 0; block < owners_.size(); ++block) {
      const auto node = static_cast<size_t>(owners_[block]);
      result.blocks[static_cast<size_t>(nodes_[node][taken[node]++])] = static_cast<int>(block);
    }
    return result;
  }

 private:
  // At equal cost the earlier one stays, whose shapes are the simpler.
  void consider(std::vector<int> owners) {
    const double faces = faces_between(owners);
    if (!owners_.empty() && faces >= cost_.between_nodes) return;
    cost_.between_nodes = faces;
    owners_ = std::move(owners);
  }

  double faces_between(const std::vector<int> &owners) const {
    double faces = 0;
    size_t stride = 1;
    for (size_t axis = most_axes; axis-- > 0; stride *= static_cast<size_t>(grid_.parts[axis])) {
      for (size_t block = 0; block < owners.size(); ++block) {
        const Parts &position = positions_[block];
        const int next = position[axis] + 1;
        if (next == grid_.parts[axis] || owners[block] == owners[block + stride] || extent_of(grid_, axis, next) == 0)
          continue;
        double face = 1;
        for (size_t other = 0; other < most_axes; ++other)
          face *= other == axis ? 1 : static_cast<double>(extent_of(grid_, other, position[other]));
        faces += face;
      }
    }
    return faces;
  }

  std::vector<int> by_tiles(const Parts &tile) const {
    std::vector<int> owners;
    for (const Parts &position : positions_) {
      int node = 0;
      for (size_t axis = 0; axis < most_axes; ++axis)
        node = node * (grid_.parts[axis] / tile[axis]) + position[axis] / tile[axis];
      owners.push_back(node);
    }
    return owners;
  }

  std::vector<int> in_order() const {
    std::vector<int> owners;
    for (size_t node = 0; node < nodes_.size(); ++node)
      owners.insert(owners.end(), nodes_[node].size(), static_cast<int>(node));
    return owners;
  }

  // Cuts across the longest axis. A cut that falls within a layer of blocks makes a step across the next longest.
  void bisect(std::span<int> blocks, size_t first_node, size_t end_node, std::vector<int> &owners) const {
    if (end_node - first_node == 1) {
      for (const int block : blocks) owners[static_cast<size_t>(block)] = static_cast<int>(first_node);
      return;
    }
    Parts least = grid_.parts;
    Parts greatest{};
    for (const int block : blocks) {
      for (size_t axis = 0; axis < most_axes; ++axis) {
        least[axis] = std::min(least[axis], positions_[static_cast<size_t>(block)][axis]);
        greatest[axis] = std::max(greatest[axis], positions_[static_cast<size_t>(block)][axis]);
      }
    }
    std::vector<size_t> axes;
    for (size_t axis = 0; axis < most_axes; ++axis) {
      if (least[axis] != greatest[axis]) axes.push_back(axis);
    }
    std::ranges::stable_sort(axes, std::greater(), [&](size_t axis) {
      return start_of(grid_, axis, greatest[axis] + 1) - start_of(grid_, axis, least[axis]);
    });

    const size_t middle_node = (first_node + end_node) / 2;
    size_t lower = 0;
    for (size_t node = first_node; node < middle_node; ++node) lower += nodes_[node].size();
    std::ranges::nth_element(blocks, blocks.begin() + static_cast<ptrdiff_t>(lower), {}, [&](int block) {
      int key = 0;
      for (const size_t axis : axes) key = key * grid_.parts[axis] + positions_[static_cast<size_t>(block)][axis];
      return key;
    });
    bisect(blocks.first(lower), first_node, middle_node, owners);
    bisect(blocks.subspan(lower), middle_node, end_node, owners);
  }

  BlockGrid grid_;
  const Nodes &nodes_;
  std::vector<Parts> positions_;
  std::vector<int> owners_;  // each block's node
  Cost cost_;
};

}  // namespace

BlockGrid BlockGrid::checked(int axes, const size_t *shape, const int *parts, int ranks) {
  if (axes < 1 || axes > COHORT_BOX_AXES)
    fail(COHORT_ERR_ARGUMENT, "axes is ", axes, ", but must be 1 to ", COHORT_BOX_AXES);
  required(shape, "shape");
  required(parts, "parts");
  BlockGrid grid{};
  grid.shape.fill(1);
  grid.parts.fill(1);
  int64_t fixed = 1;
  for (size_t axis = 0; axis < static_cast<size_t>(axes); ++axis) {
    if (shape[axis] > INT64_MAX) fail(COHORT_ERR_ARGUMENT, "shape[", axis, "] overflows; is it negative?");
    if (parts[axis] < 0)
      fail(COHORT_ERR_ARGUMENT, "parts[", axis, "] is ", parts[axis], ", but must be positive, or 0 to have it chosen");
    grid.shape[axis] = shape[axis];
    grid.parts[axis] = parts[axis];
    fixed = std::min(fixed * std::max(parts[axis], 1), int64_t{ranks} + 1);
  }
  const bool has_choice = std::ranges::count(grid.parts, 0) != 0;
  if (has_choice ? ranks % fixed == 0 : ranks == fixed) return grid;
  std::string text;
  for (int axis = 0; axis < axes; ++axis) text += concat(axis == 0 ? "" : " x ", parts[axis]);
  fail(COHORT_ERR_ARGUMENT, "parts is ", text, ", but ",
       has_choice ? "the product of those that are not 0 must divide" : "its product must be", " the group's size, ",
       ranks);
}

cohort_box_t Decomposition::box_of(int rank, int axes) const {
  const Parts position = position_of(blocks[static_cast<size_t>(rank)], grid.parts);
  cohort_box_t box{};
  for (size_t axis = 0; axis < static_cast<size_t>(axes); ++axis) {
    box.start[axis] = static_cast<int64_t>(start_of(grid, axis, position[axis]));
    box.shape[axis] = extent_of(grid, axis, position[axis]);
  }
  return box;
}

Decomposition decompose(const BlockGrid &request, std::span<const uint64_t> node_names) {
  const Nodes nodes = ranks_by_node(node_names);
  const auto ranks = static_cast<int>(node_names.size());
  const auto node_count = static_cast<int>(nodes.size());
  std::vector<Tiling> choices =
      best_tilings(request, 1, ranks, node_count == 1 ? 1 : choices_to_try(node_names.size()));
  if (node_count != 1 && are_equal(nodes)) {
    const Tiling tiled = best_tilings(request, node_count, ranks / node_count, 1)[0];
    if (std::ranges::count(choices, tiled.parts, &Tiling::parts) == 0) choices.push_back(tiled);
  }
  Decomposition best;
  Cost least;
  for (const Tiling &choice : choices) {
    const Mapping mapping({request.shape, choice.parts}, nodes, ranks);
    if (!best.blocks.empty() && mapping.cost() >= least) continue;
    least = mapping.cost();
    best = mapping.decomposition();
  }
  return best;
}

}  // namespace cohort::patterns
