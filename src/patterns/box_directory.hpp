// The distributed directory over space. Ranks send their holdings and their wanted regions to the ranks of the bins
// that those meet, and hear from there who has what they want.
#pragma once

#include "patterns/holdings.hpp"
#include "patterns/set_up.hpp"

namespace cohort::patterns {

// Collective. The least region that holds all ranks' holdings, which may be Region::none().
Region bounds_of_all(SetUp &set_up, std::span<const Holding> own);

// Collective. All holdings that own a part of a wanted region, and maybe some that only overlap one. Fails on all ranks
// if two holdings overlap, wanted or not, unless `are_shared`. If the last local step fails, no agreement has said so.
Holdings find_owners(SetUp &set_up, size_t axes, const Region &bounds, std::span<const Holding> own,
                     std::span<const Region> wanted, bool are_shared);

// Where a rank has listed an item.
struct Mention {
  int rank;
  EntryName name;
};

[[noreturn]] void raise_second_owner(const std::string &item, const Mention &first, const Mention &second);
[[noreturn]] void raise_gap(const std::string &item, const Mention &place);

}  // namespace cohort::patterns
