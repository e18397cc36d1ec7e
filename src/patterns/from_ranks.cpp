// A pattern by destination. Programs make one in every time step, so it costs one pass and one small collective.
#include <numeric>

#include "patterns/sources.hpp"

namespace cohort::patterns {
namespace {

using exchange::Partner;

// Runs that are shorter than this on average move faster as indices, and take less memory.
constexpr size_t least_mean_run = 4;

template <class Index>
Shares add_single_items(pool::Vector<Partner> &partners, std::span<const int> to, int ranks) {
  Sorted<Index> sorted = sort_by_rank<Index>(to, ranks);
  partners.reserve(sorted.shares.size() + 1);
  add_partners(partners, sorted.shares,
               [&](Partner &partner, const Share &share) { add_ascending_items(partner.has, share.of(sorted.order)); });
  return std::move(sorted.shares);
}

Shares add_runs(pool::Vector<Partner> &partners, std::span<const int> to, const size_t *lengths, int ranks) {
  pool::Array<size_t> offsets(to.size());
  size_t total = 0;
  for (size_t run = 0; run < to.size(); ++run) {
    if (lengths[run] > PTRDIFF_MAX - total)
      fail(COHORT_ERR_ARGUMENT, "the sum of lengths overflows at lengths[", run, "]; is a length negative?");
    offsets[run] = std::exchange(total, total + lengths[run]);
  }

  const Sorted<size_t> sorted = sort_by_rank<size_t>(to, ranks);
  Shares outgoing;
  pool::Array<size_t> places;
  for (const Share &share : sorted.shares) {
    const std::span<const size_t> runs = share.of(sorted.order);
    size_t items = 0;
    for (const size_t run : runs) items += lengths[run];
    if (items == 0) continue;
    outgoing.push_back({share.rank, 0, items});
    Partner &partner = partners.emplace_back();
    partner.rank = share.rank;
    if (items / least_mean_run >= runs.size()) {
      for (const size_t run : runs) partner.has.add_run(static_cast<ptrdiff_t>(offsets[run]), lengths[run]);
      continue;
    }
    places.resize(items);
    size_t *next = places.data();
    for (const size_t run : runs) {
      std::iota(next, next + lengths[run], offsets[run]);
      next += lengths[run];
    }
    partner.has.add_items(places);
  }
  return outgoing;
}

}  // namespace

std::shared_ptr<exchange::Graph> from_ranks(SetUp &set_up, List<int> to, const size_t *lengths, size_t *arriving) {
  pool::Vector<Partner> partners;
  Shares outgoing;
  set_up.attempt([&] {
    required(arriving, "arriving");
    const std::span<const int> ranks = to.checked("to");
    outgoing = lengths != nullptr           ? add_runs(partners, ranks, lengths, set_up.size())
               : ranks.size() <= UINT32_MAX ? add_single_items<uint32_t>(partners, ranks, set_up.size())
                                            : add_single_items<size_t>(partners, ranks, set_up.size());
  });
  const Shares incoming = set_up.notify(outgoing);

  // What follows takes a few bytes for each partner. A second agreement would cost as much as all the rest, so a rank
  // that can't get those bytes breaks the group.
  add_partners(partners, incoming, [](Partner &partner, const Share &share) {
    partner.wants.add_run(static_cast<ptrdiff_t>(share.first), share.count);
  });
  const size_t total = incoming.empty() ? 0 : incoming.back().end();
  const bool may_overwrite = std::ranges::any_of(partners, [&](const Partner &partner) {
    return !partner.has.is_empty() && static_cast<size_t>(partner.has.range().begin) < total;
  });
  auto graph = make_graph(set_up, std::move(partners), {.may_overwrite = may_overwrite, .may_fan_out = false});
  *arriving = total;
  return graph;
}

}  // namespace cohort::patterns
