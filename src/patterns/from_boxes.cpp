// A pattern by position. A rank finds the owners of what it wants, cuts that into pieces, and tells each owner of its.
#include "patterns/aliasing.hpp"
#include "patterns/box_directory.hpp"
#include "patterns/sources.hpp"
#include "patterns/sparse_exchange.hpp"

namespace cohort::patterns {
namespace {

using exchange::Partner;
using exchange::Piece;

struct Grid {
  size_t axes = 0;
  Periods periods{};
  unsigned flags = 0;

  bool has(unsigned flag) const { return (flags & flag) != 0; }
};

// What a rank wants, cut at the periods, in the order in which an exchange back folds it.
struct Wanted {
  pool::Array<Block> parts;
  pool::Vector<size_t> boxes;  // that the parts belong to. A halo has none.
};

Grid checked_grid(const GridArguments &arguments, bool is_halo) {
  if (arguments.axes < 1 || arguments.axes > COHORT_BOX_AXES)
    fail(COHORT_ERR_ARGUMENT, "axes is ", arguments.axes, ", but must be 1 to ", COHORT_BOX_AXES);
  check_flags(arguments.flags, is_halo);
  Grid grid{static_cast<size_t>(arguments.axes), {}, arguments.flags};
  for (size_t axis = 0; axis < grid.axes && arguments.periods != nullptr; ++axis) {
    if (arguments.periods[axis] > INT64_MAX)
      fail(COHORT_ERR_ARGUMENT, "periods[", axis, "] overflows; is it negative?");
    grid.periods[axis] = static_cast<int64_t>(arguments.periods[axis]);
  }
  return grid;
}

void require_same_grid(SetUp &set_up, const Grid &grid) {
  std::array<Term, 2 + most_axes> terms{Term{"axes", grid.axes}, Term{"flags", grid.flags}};
  for (size_t axis = 0; axis < most_axes; ++axis)
    terms[2 + axis] = {"periods", static_cast<uint64_t>(grid.periods[axis]), static_cast<int>(axis)};
  set_up.require_same(terms);
}

void require_own_places(const Block &block, const EntryName &name) {
  if (overlaps_itself(block))
    fail(COHORT_ERR_ARGUMENT, "the strides of ", name.text(), " make it overlap itself: two items share a place");
}

void require_within_array(const Block &block, const EntryName &name) {
  if (lowest_place(block) >= 0) return;
  fail(COHORT_ERR_ARGUMENT, name.text(), " reaches to offset ", lowest_place(block),
       ", before the array's start; a box's offset is that of its first item");
}

Block checked_block(const Grid &grid, const cohort_box_t &box, const EntryName &name) {
  const Block block = block_of(grid.axes, box, name);
  require_own_places(block, name);
  require_within_array(block, name);
  return block;
}

void add_holdings(const Grid &grid, Block block, int rank, size_t box, pool::Array<Holding> &holdings) {
  // What lies past one period is had twice. Without the flag, one such layer stays, for the directory to refuse.
  for (size_t axis = 0; axis < grid.axes; ++axis) {
    const int64_t period = grid.periods[axis];
    if (period != 0 && block.region.extent(axis) > static_cast<uint64_t>(period))
      block.region.last[axis] = block.region.first[axis] + period - (grid.has(COHORT_PATTERN_SHARED) ? 1 : 0);
  }
  pool::Array<Block> parts;
  cut_at_periods(block, grid.periods, {"has", box}, parts);
  for (Block &part : parts) {
    wrap(part, grid.periods);
    holdings.push_back({part, rank, holdings.size(), box});
  }
}

Wanted wanted_boxes(const Grid &grid, std::span<const cohort_box_t> boxes) {
  pool::Array<Block> blocks;
  pool::Vector<size_t> indices;
  blocks.reserve(boxes.size());
  uint64_t items = 0;
  for (size_t i = 0; i < boxes.size(); ++i) {
    if (is_empty(grid.axes, boxes[i])) continue;
    items += blocks.emplace_back(checked_block(grid, boxes[i], {"wants", i})).region.volume();
    if (items > PTRDIFF_MAX) fail(COHORT_ERR_ARGUMENT, "the number of wanted items overflows at wants[", i, "]");
    indices.push_back(i);
  }
  if (const auto aliases = find_aliases(blocks)) {
    fail(COHORT_ERR_ARGUMENT, "wants[", indices[aliases->first], "] and wants[", indices[aliases->second],
         "] overlap in the array, so a place would be written twice");
  }
  Wanted wanted;
  wanted.parts.reserve(blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    cut_at_periods(blocks[i], grid.periods, {"wants", indices[i]}, wanted.parts);
    wanted.boxes.resize(wanted.parts.size(), indices[i]);
  }
  return wanted;
}

// `bounds` holds all ranks' blocks. The array needn't have room for layers that are left alone because they lie beyond.
Wanted wanted_layers(const Grid &grid, const Block &padded, const Region &interior, const Region &bounds) {
  const EntryName name{"own with its layers"};
  Region outer = padded.region;
  for (size_t axis = 0; axis < grid.axes; ++axis) {
    if (grid.periods[axis] != 0) continue;
    outer.first[axis] = std::max(outer.first[axis], bounds.first[axis]);
    outer.last[axis] = std::min(outer.last[axis], bounds.last[axis]);
  }
  require_own_places(padded.part(outer), name);

  pool::Vector<Region> layers;
  if (!grid.has(COHORT_PATTERN_FACES)) subtract(outer, interior, layers);
  for (size_t axis = 0; axis < grid.axes && grid.has(COHORT_PATTERN_FACES); ++axis) {
    Region bar = interior;
    bar.first[axis] = outer.first[axis];
    bar.last[axis] = outer.last[axis];
    subtract(bar, interior, layers);
  }
  Wanted wanted;
  for (const Region &layer : layers) {
    require_within_array(padded.part(layer), name);
    cut_at_periods(padded.part(layer), grid.periods, name, wanted.parts);
  }
  // The layers are listed as one box, so places that want the same item fold in the order of their shifts.
  std::ranges::stable_sort(wanted.parts, {}, [&](const Block &part) { return shift_of(part, grid.periods); });
  return wanted;
}

// Names the item by the coordinates at which it is wanted, which may be a periodic image.
void require_no_gap(const Grid &grid, const Region &wanted, const Region &wrapped, std::span<const Claim> claims,
                    const Mention &place) {
  uint64_t owned = 0;
  for (const Claim &claim : claims) owned += claim.region.volume();
  if (owned == wanted.volume()) return;
  pool::Vector<Region> parts(claims.size());
  std::ranges::transform(claims, parts.begin(), &Claim::region);
  Point gap = find_gap(wrapped, parts);
  for (size_t axis = 0; axis < grid.axes; ++axis) gap[axis] = wanted.first[axis] + (gap[axis] - wrapped.first[axis]);
  raise_gap(item_name(grid.axes, gap), place);
}

struct Pieces {
  pool::Array<Piece> pieces;
  Shares shares;  // by owner
};

Pieces cut_into_pieces(const SetUp &set_up, const Grid &grid, const Wanted &wanted, const Holdings &owners) {
  pool::Array<Piece> pieces;
  pool::Vector<int> to;
  pool::Vector<Claim> claims;
  pieces.reserve(wanted.parts.size());
  for (size_t i = 0; i < wanted.parts.size(); ++i) {
    Block part = wanted.parts[i];
    wrap(part, grid.periods);
    owners.claim(part.region, grid.has(COHORT_PATTERN_SHARED), claims);
    if (!grid.has(COHORT_PATTERN_GAPS)) {
      const EntryName name = wanted.boxes.empty() ? EntryName{"its layers"} : EntryName{"wants", wanted.boxes[i]};
      require_no_gap(grid, wanted.parts[i].region, part.region, claims, {set_up.rank(), name});
    }
    for (const auto &[owner, region] : claims) {
      Piece piece{{}, owner->block.part(region).place, part.part(region).place, region.first};
      for (size_t axis = 0; axis < most_axes; ++axis) piece.shape[axis] = region.extent(axis);
      pieces.push_back(piece);
      to.push_back(static_cast<int>(owner->rank));
    }
  }
  Sorted<size_t> sorted = sort_by_rank<size_t>(to, set_up.size());
  return {sorted.gather([&](size_t i) { return pieces[i]; }), std::move(sorted.shares)};
}

std::shared_ptr<exchange::Graph> connect(SetUp &set_up, const Grid &grid, const Region &bounds,
                                         std::span<const Holding> own, const Wanted &wanted, exchange::Facts facts) {
  Pieces outgoing;
  {
    pool::Array<Region> regions;
    set_up.attempt([&] {
      regions.reserve(wanted.parts.size());
      for (Block part : wanted.parts) {
        wrap(part, grid.periods);
        regions.push_back(part.region);
      }
    });
    const Holdings owners = find_owners(set_up, grid.axes, bounds, own, regions, grid.has(COHORT_PATTERN_SHARED));
    set_up.attempt([&] { outgoing = cut_into_pieces(set_up, grid, wanted, owners); });
  }

  pool::Vector<Partner> partners;
  set_up.attempt([&] {
    add_partners(partners, outgoing.shares, [&](Partner &partner, const Share &share) {
      layout::Layout *has = share.rank == set_up.rank() ? &partner.has : nullptr;
      exchange::add_pieces(grid.axes, share.of(outgoing.pieces), has, &partner.wants);
    });
    std::erase_if(outgoing.shares, [&](const Share &share) { return share.rank == set_up.rank(); });
  });
  SparseExchange to_owners(set_up, outgoing.shares);
  const pool::Array<Piece> asked = to_owners.forward(std::move(outgoing.pieces));
  std::shared_ptr<exchange::Graph> graph;
  set_up.agree([&] {
    add_partners(partners, to_owners.incoming(), [&](Partner &partner, const Share &share) {
      exchange::add_pieces(grid.axes, share.of(asked), &partner.has, nullptr);
    });
    graph = make_graph(set_up, std::move(partners), facts);
  });
  return graph;
}

}  // namespace

std::shared_ptr<exchange::Graph> from_boxes(SetUp &set_up, const GridArguments &arguments, List<cohort_box_t> has,
                                            List<cohort_box_t> wants) {
  Grid grid;
  pool::Array<Holding> holdings;
  Wanted wanted;
  set_up.attempt([&] {
    grid = checked_grid(arguments, false);
    const std::span<const cohort_box_t> boxes = has.checked("has");
    holdings.reserve(boxes.size());
    for (size_t i = 0; i < boxes.size(); ++i) {
      if (is_empty(grid.axes, boxes[i])) continue;
      add_holdings(grid, checked_block(grid, boxes[i], {"has", i}), set_up.rank(), i, holdings);
    }
    wanted = wanted_boxes(grid, wants.checked("wants"));
  });
  require_same_grid(set_up, grid);
  return connect(set_up, grid, bounds_of_all(set_up, holdings), holdings, wanted, {});
}

std::shared_ptr<exchange::Graph> from_halo(SetUp &set_up, const GridArguments &arguments, const cohort_box_t *own,
                                           const size_t *before, const size_t *after) {
  Grid grid;
  pool::Array<Holding> holdings;
  Block padded{};
  Region interior{};
  set_up.attempt([&] {
    grid = checked_grid(arguments, true);
    required(before, "before");
    required(after, "after");
    if (is_empty(grid.axes, required(own, "own"))) return;
    padded = padded_block_of(grid.axes, *own, before, after);
    for (size_t axis = 0; axis < grid.axes; ++axis) {
      interior.first[axis] = own->start[axis];
      interior.last[axis] = own->start[axis] + static_cast<int64_t>(own->shape[axis] - 1);
    }
    require_within_array(padded.part(interior), {"own"});
    add_holdings(grid, padded.part(interior), set_up.rank(), Holding::own_block, holdings);
  });
  require_same_grid(set_up, grid);
  const Region bounds = bounds_of_all(set_up, holdings);
  Wanted wanted;
  if (!holdings.empty()) set_up.attempt([&] { wanted = wanted_layers(grid, padded, interior, bounds); });
  // The cells along an edge are wanted on both its sides.
  return connect(set_up, grid, bounds, holdings, wanted, {.may_overwrite = false, .may_fan_out = true});
}

}  // namespace cohort::patterns
