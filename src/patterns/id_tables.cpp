// The owners of ids in any order, from tables that are spread over the ranks.
#include "patterns/box_directory.hpp"
#include "patterns/id_directory.hpp"
#include "patterns/id_table.hpp"
#include "patterns/sparse_exchange.hpp"
#include "support/hash.hpp"

namespace cohort::patterns {
namespace {

// Ids count as dense if they fill this part of their range, or more.
constexpr uint64_t most_range_per_id = 4;
constexpr size_t prefetch_distance = 16;

struct IdRange {
  int64_t least = INT64_MAX;
  int64_t greatest = -1;
  uint64_t count = 0;

  static IdRange of(std::span<const int64_t> ids) {
    IdRange range;
    // A negative id is a huge unsigned one, and so is never the least.
    uint64_t least = INT64_MAX;
    for (const int64_t id : ids) {
      least = std::min(least, static_cast<uint64_t>(id));
      range.greatest = std::max(range.greatest, id);
      range.count += id >= 0 ? 1 : 0;
    }
    range.least = static_cast<int64_t>(least);
    return range;
  }
  bool is_dense() const { return count != 0 && steps(least, greatest) / most_range_per_id < count; }
};

// Which rank of the directory answers for an id. Dense ids go by equal slices of their range, which keeps each table
// direct and a rank's partners few. Others go by a hash of their block, which spreads clusters.
class Homes {
 public:
  // Collective.
  Homes(SetUp &set_up, std::span<const int64_t> has) : all_(IdRange::of(has)), ranks_(set_up.size()) {
    std::array ends{~all_.least, all_.greatest};
    set_up.max(ends).wait();
    set_up.sum({&all_.count, 1}).wait();
    all_.least = ~ends[0];
    all_.greatest = ends[1];
    if (all_.is_dense()) to_fraction_ = UINT64_MAX / (steps(all_.least, all_.greatest) + 1);
  }

  template <class Index>
  Sorted<Index> sort(std::span<const int64_t> ids) const {
    constexpr unsigned block_bits = 6;
    pool::Array<int> homes(ids.size());
    const auto fill = [&homes, ids, all = all_, ranks = static_cast<uint64_t>(ranks_)](auto fraction_of) {
      for (size_t i = 0; i < ids.size(); ++i) {
        const auto home = static_cast<int>((fraction_of(ids[i]) >> 32) * ranks >> 32);
        homes[i] = ids[i] >= all.least && ids[i] <= all.greatest ? home : COHORT_NO_RANK;
      }
    };
    if (to_fraction_ != 0) {
      fill([this](int64_t id) { return steps(all_.least, id) * to_fraction_; });
    } else {
      fill([](int64_t id) { return mix(0, static_cast<uint64_t>(id) >> block_bits); });
    }
    return sort_by_rank<Index>(homes, ranks_);
  }

 private:
  IdRange all_;
  int ranks_;
  uint64_t to_fraction_ = 0;  // scales the range of dense ids to 2^64
};

// The rank is as wide as the place, so that no padding travels.
template <class Index>
struct Owner {
  std::make_signed_t<Index> rank;
  Index place;

  bool operator==(const Owner &) const = default;
};

template <class Index>
constexpr Owner<Index> nobody{COHORT_NO_RANK, 0};

// What has come to a rank of the directory: by rank, and then in the order of that rank's list.
template <class Index>
struct Listed {
  pool::Array<int64_t> ids;
  pool::Array<Index> places;
  Shares shares;
};

template <class Index>
Listed<Index> send_to_homes(SetUp &set_up, const Homes &homes, std::span<const int64_t> has) {
  Sorted<Index> sorted;
  pool::Array<int64_t> ids;
  set_up.attempt([&] {
    sorted = homes.sort<Index>(has);
    ids = sorted.gather([&](Index i) { return has[i]; });
  });
  SparseExchange to_homes(set_up, sorted.shares);
  Listed<Index> listed{to_homes.forward(std::move(ids)), to_homes.forward(std::move(sorted.order)), {}};
  set_up.attempt([&] { listed.shares = to_homes.incoming(); });
  return listed;
}

template <class Index, class Table>
pool::Array<Owner<Index>> answer_from(Table table, Listed<Index> listed, std::span<const int64_t> questions,
                                      bool are_shared) {
  const pool::Array<int64_t> &ids = listed.ids;
  for (const Share &share : listed.shares) {
    for (size_t i = share.first; i < share.end(); ++i) {
      if (i + prefetch_distance < ids.size()) table.prefetch(ids[i + prefetch_distance]);
      const auto [first, is_new] = table.insert(ids[i], {share.rank, listed.places[i]});
      if (is_new || are_shared) continue;
      raise_second_owner(item_name(1, {ids[i]}), {static_cast<int>(first->rank), {"has", first->place}},
                         {share.rank, {"has", listed.places[i]}});
    }
  }
  listed = {};
  pool::Array<Owner<Index>> answers(questions.size());
  for (size_t i = 0; i < questions.size(); ++i) {
    if (i + prefetch_distance < questions.size()) table.prefetch(questions[i + prefetch_distance]);
    answers[i] = table.find(questions[i], nobody<Index>);
  }
  return answers;
}

template <class Index>
pool::Array<Owner<Index>> answer(Listed<Index> listed, std::span<const int64_t> questions, bool are_shared) {
  const IdRange range = IdRange::of(listed.ids);
  if (!range.is_dense())
    return answer_from(IdTable<Owner<Index>>(range.count), std::move(listed), questions, are_shared);
  return answer_from(DirectTable(range.least, range.greatest, nobody<Index>), std::move(listed), questions, are_shared);
}

}  // namespace

template <class Index>
Owners<Index> owners_in_tables(SetUp &set_up, std::span<const int64_t> has, std::span<const int64_t> wants,
                               bool are_shared) {
  const Homes homes(set_up, has);
  Listed<Index> listed = send_to_homes<Index>(set_up, homes, has);

  Sorted<Index> sorted;
  pool::Array<int64_t> questions;
  set_up.attempt([&] {
    sorted = homes.sort<Index>(wants);
    questions = sorted.gather([&](Index i) { return wants[i]; });
  });
  SparseExchange to_homes(set_up, sorted.shares);
  questions = to_homes.forward(std::move(questions));
  pool::Array<Owner<Index>> answers;
  set_up.attempt([&] { answers = answer(std::move(listed), questions, are_shared); });
  questions = pool::Array<int64_t>();
  answers = to_homes.back(std::move(answers));

  Owners<Index> owners;
  set_up.attempt([&] {
    owners.ranks.assign(wants.size(), COHORT_NO_RANK);
    owners.places.resize(wants.size());
    for (const Share &share : sorted.shares) {
      for (size_t i = share.first; i < share.end(); ++i) {
        owners.ranks[sorted.order[i]] = static_cast<int>(answers[i].rank);
        owners.places[sorted.order[i]] = answers[i].place;
      }
    }
  });
  return owners;
}

template Owners<uint32_t> owners_in_tables(SetUp &, std::span<const int64_t>, std::span<const int64_t>, bool);
template Owners<size_t> owners_in_tables(SetUp &, std::span<const int64_t>, std::span<const int64_t>, bool);

}  // namespace cohort::patterns
