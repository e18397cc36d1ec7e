// A pattern by name. A rank finds the owner of each id that it wants, and tells each owner which of its places.
#include "patterns/box_directory.hpp"
#include "patterns/id_directory.hpp"
#include "patterns/sources.hpp"
#include "patterns/sparse_exchange.hpp"

namespace cohort::patterns {
namespace {

using exchange::Partner;

// A run costs the directory as much as some dozens of single ids, and may go to every rank of a small group.
constexpr size_t ids_per_run = 512;
constexpr size_t free_runs = 4;

struct Ids {
  std::span<const int64_t> has, wants;
  unsigned flags = 0;
  std::optional<pool::Vector<Holding>> runs;  // of `has`, if there are few
};

void add_run(pool::Vector<Holding> &runs, int rank, int64_t first, size_t place, size_t count) {
  const Region ids{{first}, {first + static_cast<int64_t>(count - 1)}};
  runs.push_back({{ids, {static_cast<ptrdiff_t>(place), {1}}}, rank, runs.size(), Holding::run_of_ids});
}

std::optional<pool::Vector<Holding>> runs_of(std::span<const int64_t> ids, int rank) {
  pool::Vector<Holding> runs;
  for (size_t begin = 0, end = 1; begin < ids.size(); begin = end++) {
    if (ids[begin] < 0) continue;
    if (runs.size() == free_runs + ids.size() / ids_per_run) return std::nullopt;
    while (end < ids.size() && ids[end] >= 0 && ids[end] - 1 == ids[end - 1]) ++end;
    add_run(runs, rank, ids[begin], begin, end - begin);
  }
  return runs;
}

// For ranks that pass no list.
void number_in_rank_order(SetUp &set_up, size_t count, pool::Vector<Holding> &runs) {
  const uint64_t first = set_up.sum_before(count);
  // A sum may have wrapped, but not that of the lowest rank which overflows.
  set_up.agree([&] {
    if (first > INT64_MAX - count) fail(COHORT_ERR_ARGUMENT, "the sum of the ranks' has_count overflows");
    if (count != 0) add_run(runs, set_up.rank(), static_cast<int64_t>(first), 0, count);
  });
}

void require_no_gap(std::span<const int64_t> wants, std::span<const int> owners, const Shares &shares, int rank) {
  size_t owned = 0;
  for (const Share &share : shares) owned += share.count;
  for (size_t i = 0; i < wants.size() && owned != wants.size(); ++i) {
    if (owners[i] == COHORT_NO_RANK && wants[i] >= 0) raise_gap(item_name(1, {wants[i]}), {rank, {"wants", i}});
  }
}

template <class Index>
std::shared_ptr<exchange::Graph> connect(SetUp &set_up, const Ids &ids) {
  pool::Vector<Partner> partners;
  Shares outgoing;
  pool::Array<Index> places;
  {
    const bool are_shared = (ids.flags & COHORT_PATTERN_SHARED) != 0;
    Owners<Index> owners = ids.runs ? owners_in_runs<Index>(set_up, *ids.runs, ids.wants, are_shared)
                                    : owners_in_tables<Index>(set_up, ids.has, ids.wants, are_shared);
    set_up.attempt([&] {
      Sorted<Index> sorted = sort_by_rank<Index>(owners.ranks, set_up.size());
      if ((ids.flags & COHORT_PATTERN_GAPS) == 0) require_no_gap(ids.wants, owners.ranks, sorted.shares, set_up.rank());
      owners.ranks = pool::Array<int>();
      add_partners(partners, sorted.shares, [&](Partner &partner, const Share &share) {
        add_ascending_items(partner.wants, share.of(sorted.order));
      });
      for (const Share &share : sorted.shares) {
        for (size_t i = share.first; i < share.end(); ++i) sorted.order[i] = owners.places[sorted.order[i]];
      }
      places = std::move(sorted.order);
      outgoing = std::move(sorted.shares);
      const auto self = std::ranges::find(outgoing, set_up.rank(), &Share::rank);
      if (self == outgoing.end()) return;
      add_items(partners[static_cast<size_t>(self - outgoing.begin())].has, self->of(places));
      outgoing.erase(self);
    });
  }
  SparseExchange to_owners(set_up, outgoing);
  places = to_owners.forward(std::move(places));
  std::shared_ptr<exchange::Graph> graph;
  set_up.agree([&] {
    add_partners(partners, to_owners.incoming(),
                 [&](Partner &partner, const Share &share) { add_items(partner.has, share.of(places)); });
    graph = make_graph(set_up, std::move(partners));
  });
  return graph;
}

}  // namespace

std::shared_ptr<exchange::Graph> from_ids(SetUp &set_up, List<int64_t> has, List<int64_t> wants, unsigned flags) {
  Ids ids;
  ids.flags = flags;
  set_up.attempt([&] {
    check_flags(flags, false);
    if (has.data != nullptr) ids.has = has.checked("has");
    if (has.count > PTRDIFF_MAX) fail(COHORT_ERR_ARGUMENT, "has_count overflows; is it negative?");
    ids.wants = wants.checked("wants");
    ids.runs = runs_of(ids.has, set_up.rank());
  });
  set_up.require_same(std::array{Term{"flags", flags}});

  // A rank with no items goes with either kind of rank.
  enum Word { rank_with_list, rank_without_list, has_many_runs, greatest_count };
  std::array<int64_t, 4> words{!ids.has.empty() ? set_up.rank() : -1,
                               has.data == nullptr && has.count != 0 ? set_up.rank() : -1, ids.runs ? 0 : 1,
                               static_cast<int64_t>(std::max(has.count, wants.count))};
  set_up.max(words).wait();
  if (words[rank_with_list] >= 0 && words[rank_without_list] >= 0) {
    set_up.agree([&] {
      fail(COHORT_ERR_ARGUMENT, "has is NULL on rank ", words[rank_without_list], " but not on rank ",
           words[rank_with_list], "; all ranks that have items list their ids, or none does");
    });
  }
  if (words[rank_without_list] >= 0) number_in_rank_order(set_up, has.count, *ids.runs);
  if (words[has_many_runs] != 0) ids.runs.reset();
  return words[greatest_count] <= UINT32_MAX ? connect<uint32_t>(set_up, ids) : connect<size_t>(set_up, ids);
}

}  // namespace cohort::patterns
