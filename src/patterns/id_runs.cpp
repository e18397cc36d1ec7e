// The owners of ids that ranks have in runs.
#include <bit>

#include "patterns/box_directory.hpp"
#include "patterns/id_directory.hpp"
#include "patterns/id_table.hpp"

namespace cohort::patterns {
namespace {

Region interval(int64_t first, int64_t last) { return {{first}, {last}}; }

// Intervals that hold all wanted ids, none longer than the mean run. So a rank hears of few runs that it doesn't need.
pool::Vector<Region> intervals_around(std::span<const int64_t> wants, uint64_t mean_run) {
  const auto bits = static_cast<unsigned>(std::bit_width(mean_run | 1)) - 1;
  IdTable<std::pair<int64_t, int64_t>> table;
  for (const int64_t id : wants) {
    if (id < 0) continue;
    auto &[least, greatest] = *table.insert(id >> bits, {id, id}).first;
    least = std::min(least, id);
    greatest = std::max(greatest, id);
  }
  pool::Vector<Region> intervals;
  table.for_each([&](const auto &ends) { intervals.push_back(interval(ends.first, ends.second)); });
  return intervals;
}

// Ids from `first` up to the next stretch's. Between them, the stretches hold every int64_t.
struct Stretch {
  int64_t first;
  uint64_t to_place;  // added to an id
  int rank;
};

pool::Vector<Stretch> stretches_of(const Holdings &owners, bool are_shared) {
  pool::Vector<Claim> claims;
  owners.claim(interval(0, INT64_MAX), are_shared, claims);
  std::ranges::sort(claims, {}, [](const Claim &claim) { return claim.region.first[0]; });
  pool::Vector<Stretch> stretches{{INT64_MIN, 0, COHORT_NO_RANK}};
  for (const auto &[owner, region] : claims) {
    if (stretches.back().first == region.first[0]) stretches.pop_back();
    const Block &run = owner->block;
    stretches.push_back({region.first[0], steps(run.region.first[0], run.place.offset), static_cast<int>(owner->rank)});
    if (region.last[0] != INT64_MAX) stretches.push_back({region.last[0] + 1, 0, COHORT_NO_RANK});
  }
  return stretches;
}

// A binary search without a branch that depends on the id, so that the searches of several ids overlap.
const Stretch &stretch_of(int64_t id, std::span<const Stretch> stretches) {
  const Stretch *found = stretches.data();
  for (size_t count = stretches.size(); count > 1; count -= count / 2)
    found += static_cast<size_t>(found[count / 2].first <= id) * (count / 2);
  return *found;
}

// Ghosts are often listed by owner. So each batch of ids is first tried against the stretch of its first one.
template <class Index>
void look_up(std::span<const int64_t> ids, std::span<const Stretch> stretches, int *ranks, Index *places) {
  constexpr size_t batch = 256;
  for (size_t i = 0; i < ids.size();) {
    const size_t end = std::min(i + batch, ids.size());
    const Stretch *const found = &stretch_of(ids[i], stretches);
    const Stretch usual = *found;
    const uint64_t length = steps(usual.first, found == &stretches.back() ? INT64_MAX : found[1].first);
    for (; i < end && steps(usual.first, ids[i]) < length; ++i) {
      ranks[i] = usual.rank;
      places[i] = static_cast<Index>(static_cast<uint64_t>(ids[i]) + usual.to_place);
    }
    for (; i < end; ++i) {
      const Stretch &stretch = stretch_of(ids[i], stretches);
      ranks[i] = stretch.rank;
      places[i] = static_cast<Index>(static_cast<uint64_t>(ids[i]) + stretch.to_place);
    }
  }
}

}  // namespace

template <class Index>
Owners<Index> owners_in_runs(SetUp &set_up, std::span<const Holding> runs, std::span<const int64_t> wants,
                             bool are_shared) {
  const Region bounds = bounds_of_all(set_up, runs);
  pool::Vector<Region> wanted;
  if (set_up.is_small()) {
    // All ranks' runs are then so few that hearing of them costs less than a pass over the ids.
    if (!wants.empty() && !bounds.is_empty()) set_up.attempt([&] { wanted.push_back(bounds); });
  } else {
    std::array<uint64_t, 2> runs_and_ids{runs.size(), 0};
    for (const Holding &run : runs) runs_and_ids[1] += run.block.region.volume();
    set_up.sum(runs_and_ids).wait();
    if (!bounds.is_empty())
      set_up.attempt([&] { wanted = intervals_around(wants, runs_and_ids[1] / runs_and_ids[0]); });
  }
  const Holdings holdings = find_owners(set_up, 1, bounds, runs, wanted, are_shared);

  Owners<Index> owners;
  set_up.attempt([&] {
    const pool::Vector<Stretch> stretches = stretches_of(holdings, are_shared);
    owners.ranks.resize(wants.size());
    owners.places.resize(wants.size());
    look_up(wants, stretches, owners.ranks.data(), owners.places.data());
  });
  return owners;
}

template Owners<uint32_t> owners_in_runs(SetUp &, std::span<const Holding>, std::span<const int64_t>, bool);
template Owners<size_t> owners_in_runs(SetUp &, std::span<const Holding>, std::span<const int64_t>, bool);

}  // namespace cohort::patterns
