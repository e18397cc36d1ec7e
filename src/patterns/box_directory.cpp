#include "patterns/box_directory.hpp"

#include <bit>

#include "patterns/bins.hpp"
#include "patterns/sparse_exchange.hpp"

namespace cohort::patterns {
namespace {

Region region_of(const Region &region) { return region; }
const Region &region_of(const Holding &holding) { return holding.block.region; }

Bins choose_bins(SetUp &set_up, const Region &bounds, std::span<const Holding> own) {
  Census census;
  for (const Holding &holding : own) census.add(region_of(holding));
  auto words = std::bit_cast<std::array<uint64_t, sizeof census / sizeof(uint64_t)>>(census);
  set_up.sum(words).wait();
  // Where many holdings are far larger than the typical one, each of those would go to many ranks.
  for (Bins bins(bounds, std::bit_cast<Census>(words), set_up.size());; bins.widen()) {
    uint64_t copies = 0;
    for (const Holding &holding : own) copies += bins.copies(region_of(holding));
    set_up.sum({&copies, 1}).wait();
    if (copies <= bins.budget()) return bins;
  }
}

template <class Entry>
struct Received {
  pool::Array<Entry> entries;
  Shares shares;
};

template <class Entry>
Received<Entry> send(SetUp &set_up, std::span<const Share> shares, pool::Array<Entry> entries) {
  SparseExchange exchange(set_up, shares);
  Received<Entry> received{exchange.forward(std::move(entries)), {}};
  set_up.attempt([&] { received.shares = exchange.incoming(); });
  return received;
}

template <class Entry>
Received<Entry> send_to_bins(SetUp &set_up, const Bins &bins, std::span<const Entry> entries) {
  Sorted<size_t> sorted;
  pool::Array<Entry> copies;
  set_up.attempt([&] {
    pool::Vector<int> to;
    pool::Vector<size_t> originals;
    for (size_t i = 0; i < entries.size(); ++i) {
      bins.add_ranks(region_of(entries[i]), to);
      originals.resize(to.size(), i);
    }
    sorted = sort_by_rank<size_t>(to, set_up.size());
    copies = sorted.gather([&](size_t copy) { return entries[originals[copy]]; });
  });
  return send(set_up, sorted.shares, std::move(copies));
}

Mention owner_of(const Region &items, const Holding &holding) {
  const auto rank = static_cast<int>(holding.rank);
  if (holding.box == Holding::own_block) return {rank, {"its block"}};
  const auto place = static_cast<size_t>(holding.block.part(items).place.offset);
  return {rank, {"has", holding.box == Holding::run_of_ids ? place : holding.box}};
}

void require_disjoint(size_t axes, const Holdings &holdings) {
  for (size_t later = 1; later < holdings.size(); ++later) {
    const std::optional<size_t> earlier = holdings.find(region_of(holdings[later]), later);
    if (!earlier) continue;
    const Region common = region_of(holdings[later]).intersection(region_of(holdings[*earlier]));
    raise_second_owner(item_name(axes, common.first), owner_of(common, holdings[*earlier]),
                       owner_of(common, holdings[later]));
  }
}

// Otherwise each rank that wants a replicated block would hear of all its copies.
Holdings without_hidden(Holdings holdings) {
  pool::Vector<size_t> visible;
  for (size_t i = 0; i < holdings.size(); ++i) {
    if (!holdings.is_hidden(i)) visible.push_back(i);
  }
  if (visible.size() == holdings.size()) return holdings;
  pool::Array<Holding> kept(visible.size());
  std::ranges::transform(visible, kept.begin(), [&](size_t i) { return holdings[i]; });
  return Holdings(std::move(kept));
}

// For each rank that has asked, the holdings that overlap any of its regions.
Received<Holding> answer(const Holdings &holdings, const Received<Region> &questions) {
  Shares shares;
  pool::Vector<size_t> found;
  pool::Vector<int> last_asker(holdings.size(), COHORT_NO_RANK);
  for (const Share &asker : questions.shares) {
    const size_t first = found.size();
    for (const Region &region : asker.of(questions.entries)) {
      holdings.search(region, holdings.size(), [&](size_t index) {
        if (std::exchange(last_asker[index], asker.rank) != asker.rank) found.push_back(index);
        return false;
      });
    }
    if (found.size() != first) shares.push_back({asker.rank, first, found.size() - first});
  }
  pool::Array<Holding> answers(found.size());
  std::ranges::transform(found, answers.begin(), [&](size_t index) { return holdings[index]; });
  return {std::move(answers), std::move(shares)};
}

// A holding that meets several bins may have come from several ranks.
Holdings merged(const pool::Array<Holding> &answers) {
  pool::Vector<std::array<size_t, 3>> keys(answers.size());
  for (size_t i = 0; i < answers.size(); ++i) keys[i] = {static_cast<size_t>(answers[i].rank), answers[i].serial, i};
  std::ranges::sort(keys);
  const auto is_repeat = [](const auto &a, const auto &b) { return a[0] == b[0] && a[1] == b[1]; };
  keys.erase(std::unique(keys.begin(), keys.end(), is_repeat), keys.end());
  pool::Array<Holding> holdings(keys.size());
  std::ranges::transform(keys, holdings.begin(), [&](const auto &key) { return answers[key[2]]; });
  return Holdings(std::move(holdings));
}

}  // namespace

Region bounds_of_all(SetUp &set_up, std::span<const Holding> own) {
  Region bounds = Region::none();
  for (const Holding &holding : own) bounds.join(region_of(holding));
  std::array<int64_t, 2 * most_axes> words{};
  for (size_t axis = 0; axis < most_axes; ++axis) {
    words[axis] = ~bounds.first[axis];
    words[most_axes + axis] = bounds.last[axis];
  }
  set_up.max(words).wait();
  for (size_t axis = 0; axis < most_axes; ++axis) {
    bounds.first[axis] = ~words[axis];
    bounds.last[axis] = words[most_axes + axis];
  }
  return bounds;
}

Holdings find_owners(SetUp &set_up, size_t axes, const Region &bounds, std::span<const Holding> own,
                     std::span<const Region> wanted, bool are_shared) {
  if (bounds.is_empty()) return {};
  const Bins bins = choose_bins(set_up, bounds, own);
  Received<Holding> answers;
  {
    pool::Array<Holding> listed = send_to_bins(set_up, bins, own).entries;
    const Received<Region> questions = send_to_bins(set_up, bins, wanted);
    set_up.attempt([&] {
      Holdings holdings(std::move(listed));
      if (are_shared) {
        holdings = without_hidden(std::move(holdings));
      } else {
        require_disjoint(axes, holdings);
      }
      answers = answer(holdings, questions);
    });
  }
  answers = send(set_up, answers.shares, std::move(answers.entries));
  Holdings owners;
  set_up.attempt([&] { owners = merged(answers.entries); });
  return owners;
}

void raise_second_owner(const std::string &item, const Mention &first, const Mention &second) {
  const bool is_one_box = first.rank == second.rank && first.name.index == second.name.index;
  fail(COHORT_ERR_ARGUMENT, item, " has two owners: rank ", first.rank, " has it in ", first.name.text(),
       is_one_box ? " twice, since that is longer than a period. A period is the grid's length, and not a switch"
                  : concat(", and rank ", second.rank, " in ", second.name.text()),
       ". If the overlap is meant, COHORT_PATTERN_SHARED lets the first one own it");
}

void raise_gap(const std::string &item, const Mention &place) {
  fail(COHORT_ERR_ARGUMENT, "no rank has ", item, ", which rank ", place.rank, " wants in ", place.name.text(),
       ". If the gap is meant, COHORT_PATTERN_GAPS leaves its place alone");
}

}  // namespace cohort::patterns
