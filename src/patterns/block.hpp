// Boxes with their places in an array: how the program's are checked, and cut where a periodic axis wraps.
#pragma once

#include "exchange/pieces.hpp"
#include "patterns/region.hpp"
#include "support/pool.hpp"

namespace cohort::patterns {

using Place = exchange::Piece::Place;

// Zero where an axis doesn't wrap.
using Periods = std::array<int64_t, most_axes>;

// A region that is not empty, and where it lies in an array.
struct Block {
  Region region;
  Place place;

  // `part` lies within the region.
  Block part(const Region &part) const;
};

// For messages: "own", or "wants[3]".
struct EntryName {
  const char *argument;
  size_t index = SIZE_MAX;

  std::string text() const;
};

bool is_empty(size_t axes, const cohort_box_t &box);

// Both take a box that is not empty, and throw if its coordinates, its size or its places overflow. The second gives
// the box with its layers around it.
Block block_of(size_t axes, const cohort_box_t &box, const EntryName &name);
Block padded_block_of(size_t axes, const cohort_box_t &own, const size_t *before, const size_t *after);

// Appends the parts of a block that each lie within one period of every axis, with the last axis fastest.
void cut_at_periods(const Block &block, const Periods &periods, const EntryName &name, pool::Array<Block> &parts);
// By how many periods such a part is shifted from the first one, which begins at zero.
Point shift_of(const Block &part, const Periods &periods);
// Moves such a part into the first period.
void wrap(Block &part, const Periods &periods);

}  // namespace cohort::patterns
