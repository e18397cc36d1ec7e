// The local parts of making a pattern, each against a plain loop over items, and the directory's load on many ranks.
#include <boost/test/unit_test.hpp>
#include <map>
#include <random>
#include <set>

#include "patterns/aliasing.hpp"
#include "patterns/bins.hpp"
#include "patterns/holdings.hpp"
#include "patterns/id_table.hpp"
#include "patterns/shares.hpp"
#include "support/error.hpp"

using namespace cohort;
using namespace cohort::patterns;

namespace {

struct Random {
  std::mt19937_64 engine{1};

  int64_t between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(engine() % static_cast<uint64_t>(most - least + 1));
  }
  Region region(int64_t reach, int64_t longest) {
    Region region{};
    for (size_t axis = 0; axis < 3; ++axis) {
      region.first[axis] = between(-reach, reach);
      region.last[axis] = region.first[axis] + between(0, longest - 1);
    }
    return region;
  }
  Block block() { return {region(3, 4), {between(200, 230), {between(-20, 20), between(-9, 9), between(-3, 3)}}}; }
};

// With the last of three axes fastest.
std::vector<Point> items_of(const Region &region) {
  std::vector<Point> items;
  for (int64_t x = region.first[0]; x <= region.last[0]; ++x) {
    for (int64_t y = region.first[1]; y <= region.last[1]; ++y) {
      for (int64_t z = region.first[2]; z <= region.last[2]; ++z) items.push_back({x, y, z});
    }
  }
  return items;
}

ptrdiff_t place_of(const Block &block, const Point &item) {
  ptrdiff_t place = block.place.offset;
  for (size_t axis = 0; axis < 3; ++axis) place += (item[axis] - block.region.first[axis]) * block.place.strides[axis];
  return place;
}

std::set<ptrdiff_t> places_of(const Block &block) {
  std::set<ptrdiff_t> places;
  for (const Point &item : items_of(block.region)) places.insert(place_of(block, item));
  return places;
}

Region box_at(const Point &first, const Point &shape) {
  return {first, {first[0] + shape[0] - 1, first[1] + shape[1] - 1, first[2] + shape[2] - 1}};
}

// As the ranks choose them together.
Bins bins_for(const std::vector<Region> &holdings, int ranks) {
  Region bounds = Region::none();
  Census census;
  for (const Region &region : holdings) {
    bounds.join(region);
    census.add(region);
  }
  for (Bins bins(bounds, census, ranks);; bins.widen()) {
    uint64_t copies = 0;
    for (const Region &region : holdings) copies += bins.copies(region);
    if (copies <= bins.budget()) return bins;
  }
}

// The most regions that one rank of the directory gets.
size_t greatest_load(const Bins &bins, const std::vector<Region> &regions, int ranks) {
  pool::Vector<int> to;
  for (const Region &region : regions) bins.add_ranks(region, to);
  std::vector<size_t> loads(static_cast<size_t>(ranks));
  for (const int rank : to) ++loads.at(static_cast<size_t>(rank));
  return std::ranges::max(loads);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(directories, Random)

BOOST_AUTO_TEST_CASE(sorting_by_rank_is_stable_in_groups_of_any_size) {
  for (const int ranks : {1, 2, 7, 300, 70000, INT32_MAX}) {
    for (int round = 0; round < 40; ++round) {
      std::vector<int> to(static_cast<size_t>(between(0, 200)));
      const auto usual = static_cast<int>(round % 5 == 0 ? COHORT_NO_RANK : between(0, ranks - 1));
      std::map<int, std::vector<uint32_t>> expected;
      for (uint32_t i = 0; i < to.size(); ++i) {
        to[i] = between(0, 39) < round ? usual
                : between(0, 9) == 0   ? COHORT_NO_RANK
                                       : static_cast<int>(between(0, ranks - 1));
        if (to[i] != COHORT_NO_RANK) expected[to[i]].push_back(i);
      }
      const Sorted<uint32_t> sorted = sort_by_rank<uint32_t>(to, ranks);
      BOOST_REQUIRE(std::ranges::equal(sorted.shares, expected, [&](const Share &share, const auto &entry) {
        return share.rank == entry.first && std::ranges::equal(share.of(sorted.order), entry.second);
      }));
    }
  }
  for (const int bad : {-1, 4, INT32_MIN, INT32_MAX}) {
    BOOST_CHECK_THROW(sort_by_rank<uint32_t>(std::vector{0, 3, bad, 0, 0}, 4), Error);
    BOOST_CHECK_THROW(sort_by_rank<uint32_t>(std::vector{bad, bad, 1}, 4), Error);
  }
}

BOOST_AUTO_TEST_CASE(shared_places_are_found_for_any_strides) {
  std::array<int, 2> overlaps{};
  for (int round = 0; round < 3000; ++round) {
    const std::array blocks{block(), block()};
    const std::set<ptrdiff_t> places = places_of(blocks[0]);
    const bool share =
        std::ranges::any_of(places_of(blocks[1]), [&](ptrdiff_t place) { return places.contains(place); });
    BOOST_REQUIRE(lowest_place(blocks[0]) == *places.begin());
    BOOST_REQUIRE(overlaps_itself(blocks[0]) == (places.size() != blocks[0].region.volume()));
    BOOST_REQUIRE(find_aliases(blocks).has_value() == share);
    ++overlaps[share ? 1 : 0];
  }
  BOOST_TEST(std::ranges::min(overlaps) > 500);
}

BOOST_AUTO_TEST_CASE(periodic_images_keep_their_places_and_come_in_the_order_of_their_shifts) {
  for (int round = 0; round < 300; ++round) {
    const Block whole{region(9, 7), {0, {100, 10, 1}}};
    const Periods periods{between(0, 5), between(0, 5), between(0, 5)};
    pool::Array<Block> parts;
    cut_at_periods(whole, periods, {"box"}, parts);
    BOOST_REQUIRE(std::ranges::is_sorted(parts, {}, [&](const Block &part) { return shift_of(part, periods); }));

    std::multimap<ptrdiff_t, Point> found, expected;
    for (Block &part : parts) {
      wrap(part, periods);
      for (const Point &item : items_of(part.region)) found.emplace(place_of(part, item), item);
    }
    for (const Point &item : items_of(whole.region)) {
      Point &wrapped = expected.emplace(place_of(whole, item), item)->second;
      for (size_t axis = 0; axis < 3; ++axis) {
        if (periods[axis] != 0) wrapped[axis] = (item[axis] + 60) % periods[axis];
      }
    }
    BOOST_REQUIRE(found == expected);
  }
}

BOOST_AUTO_TEST_CASE(each_item_goes_to_its_first_holding_and_the_first_gap_is_named) {
  for (int round = 0; round < 150; ++round) {
    pool::Array<Holding> list;
    std::map<Point, size_t> owners;
    for (size_t i = 0, count = static_cast<size_t>(between(0, 70)); i < count; ++i) {
      list.push_back({{region(4, 6), {}}, 0, i, i});
      for (const Point &item : items_of(list.back().block.region)) owners.emplace(item, i);
    }
    const Holdings holdings(list);
    const Region wanted = region(4, 8);
    pool::Vector<Claim> claims;
    holdings.claim(wanted, true, claims);
    BOOST_REQUIRE(std::ranges::is_sorted(claims, {}, &Claim::owner));

    std::multimap<Point, size_t> found, expected;
    std::vector<Region> parts;
    for (const Claim &claim : claims) {
      BOOST_REQUIRE(!holdings.is_hidden(claim.owner->serial));
      parts.push_back(claim.region);
      for (const Point &item : items_of(claim.region)) found.emplace(item, claim.owner->serial);
    }
    std::optional<Point> gap;
    for (const Point &item : items_of(wanted)) {
      if (owners.contains(item)) expected.emplace(item, owners[item]);
      if (!owners.contains(item) && !gap) gap = item;
    }
    BOOST_REQUIRE(found == expected);
    if (gap) BOOST_REQUIRE(find_gap(wanted, parts) == *gap);
  }
}

BOOST_AUTO_TEST_CASE(regions_that_overlap_meet_on_some_rank) {
  for (const int ranks : {1, 3, 50, 1000}) {
    std::vector<Region> holdings(60);
    for (Region &holding : holdings) holding = region(60, between(0, 9) == 0 ? 100 : 12);
    if (ranks == 50) holdings.push_back({{INT64_MIN, 0, INT64_MAX}, {INT64_MIN, 0, INT64_MAX}});
    const Bins bins = bins_for(holdings, ranks);
    for (int round = 0; round < 100; ++round) {
      const Region wanted = region(70, 40);
      pool::Vector<int> asked;
      bins.add_ranks(wanted, asked);
      for (const Region &holding : holdings) {
        pool::Vector<int> told;
        bins.add_ranks(holding, told);
        if (holding.overlaps(wanted)) BOOST_REQUIRE(std::ranges::find_first_of(told, asked) != told.end());
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(no_rank_of_4096_learns_many_boxes) {
  constexpr int ranks = 4096;
  std::vector<Region> cubes, pencils, slabs, clusters;
  for (int64_t i = 0; i < ranks; ++i) {
    cubes.push_back(box_at({i / 256 * 100, i / 16 % 16 * 100, i % 16 * 100}, {100, 100, 100}));
    pencils.push_back(box_at({i / 64 * 64, i % 64 * 64, 0}, {64, 64, 4096}));
    slabs.push_back(box_at({i, 0, 0}, {1, 4096, 4096}));
    clusters.push_back(box_at({(i % 2 << 50) + i / 64 * 10, i / 2 % 32 * 10, 0}, {10, 10, 10}));
  }
  std::vector<Region> unequal = cubes;
  unequal[0] = box_at({1600, 0, 0}, {1 << 20, 1 << 20, 1 << 20});
  for (const std::vector<Region> *holdings : {&cubes, &pencils, &slabs, &clusters, &unequal})
    BOOST_TEST(greatest_load(bins_for(*holdings, ranks), *holdings, ranks) <= 100U);
  // Each slab has 64 pencils as its partners, and each pencil 64 slabs.
  BOOST_TEST(greatest_load(bins_for(pencils, ranks), slabs, ranks) <= 10 * 64U);
  BOOST_TEST(greatest_load(bins_for(slabs, ranks), pencils, ranks) <= 10 * 64U);
}

BOOST_AUTO_TEST_CASE(id_tables_keep_the_first_value) {
  IdTable<int> hashed;
  DirectTable<int> direct(1000, 2999, -1);
  std::map<int64_t, int> expected;
  for (int i = 0; i < 3000; ++i) {
    const int64_t id = between(1000, 2999);
    const bool is_new = expected.emplace(id, i).second;
    BOOST_REQUIRE(hashed.insert(id << 40, i).second == is_new);
    BOOST_REQUIRE(direct.insert(id, i).second == is_new);
  }
  for (int64_t id = 0; id < 4000; ++id) {
    const int value = expected.contains(id) ? expected[id] : -7;
    BOOST_REQUIRE(hashed.find(id << 40, -7) == value);
    BOOST_REQUIRE(direct.find(id, -7) == value);
  }
}

BOOST_AUTO_TEST_SUITE_END()
