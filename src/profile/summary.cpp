#include "profile/summary.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>

namespace cohort::profile {
namespace {

// These bound a summary, but for the few words of each member of a group.
constexpr size_t most_entries = 1024;
constexpr size_t most_delays = 64;

// Both are sorted by their keys. `combine` adds an item to the one with the same key.
template <class Item, class KeyOf, class Combine>
void merge_sorted(std::vector<Item> &into, std::vector<Item> &from, KeyOf key_of, Combine combine) {
  auto place = into.begin();
  for (Item &item : from) {
    const auto comes_before = [&](const Item &other) { return std::invoke(key_of, other) < std::invoke(key_of, item); };
    place = std::partition_point(place, into.end(), comes_before);
    if (place != into.end() && std::invoke(key_of, *place) == std::invoke(key_of, item)) {
      combine(*place, item);
    } else {
      place = into.insert(place, std::move(item));
    }
  }
}

template <class Item>
void keep_first(std::vector<Item> &items, size_t count) {
  items.resize(std::min(items.size(), count));
}

void add_row(Row &into, const Row &from) {
  into.sums.calls += from.sums.calls;
  into.sums.bytes += from.sums.bytes;
  into.sums.seconds += from.sums.seconds;
  into.sums.packing += from.sums.packing;
  if (from.sums.slowest.seconds > into.sums.slowest.seconds) into.sums.slowest = from.sums.slowest;
  into.sums.transports.add(from.sums.transports.text());
}

void add_family(Family &into, Family &from) {
  into.groups += from.groups;
  into.accounts += from.accounts;
  merge_sorted(into.examples, from.examples, &Members::lowest, [](Members &, Members &) {});
  keep_first(into.examples, Family::most_examples);
  merge_sorted(into.rows, from.rows, &Row::name, add_row);
  add_delays(into.delays, std::move(from.delays));
}

void add_waits(Waits &into, const Waits &from) {
  into.members.insert(into.members.end(), from.members.begin(), from.members.end());
  if (into.synchronizing_calls != from.synchronizing_calls || into.windows.size() != from.windows.size())
    into.windows.clear();
  for (size_t i = 0; i < into.windows.size(); ++i) {
    Waits::Window &window = into.windows[i];
    const Waits::Window &other = from.windows[i];
    window.sum += other.sum;
    window.least = std::min(window.least, other.least);
    window.overall_sum += other.overall_sum;
    if (other.overall_least.seconds < window.overall_least.seconds) window.overall_least = other.overall_least;
  }
}

// A rank that is late because it has itself been waiting only passes a delay on. So each of the two measures charges a
// rank with no more than what others waited beyond its own waiting. Both may see the same delay, so the larger counts.
std::vector<RankSeconds> delays_of(Waits &waits) {
  const auto ranks = static_cast<double>(waits.members.size());
  std::map<int, double> delays;
  for (const Waits::Window &window : waits.windows) {
    const double excess =
        std::min(window.sum - ranks * window.least, window.overall_sum - ranks * window.overall_least.seconds);
    if (excess > 0) delays[window.overall_least.rank] += excess / (ranks - 1);
  }
  std::ranges::sort(waits.members, {}, &Waits::Member::group_rank);
  for (const Waits::Member &member : waits.members) {
    for (const auto &[group_rank, seconds] : member.awaited) {
      if (group_rank < 0) continue;
      const Waits::Member &late = waits.members.at(static_cast<size_t>(group_rank));
      if (seconds > late.seconds) delays[late.rank] = std::max(delays[late.rank], seconds - late.seconds);
    }
  }
  std::vector<RankSeconds> result;
  result.reserve(delays.size());
  for (const auto &[rank, seconds] : delays) result.push_back({rank, seconds});
  return result;
}

}  // namespace

void Summary::merge(Summary other) {
  ranks += other.ranks;
  seconds += other.seconds;
  groups += other.groups;
  merge_sorted(rows, other.rows, &Row::name, add_row);
  merge_sorted(families, other.families, &Family::key, add_family);
  keep_first(families, most_entries);
  merge_sorted(waits, other.waits, &Waits::key, add_waits);
  const auto is_complete = [](const Waits &group) { return std::ssize(group.members) == group.key.size(); };
  for (Waits &group : waits) {
    if (!is_complete(group)) continue;
    const auto family = std::ranges::find(families, group.family, &Family::key);
    if (family != families.end()) add_delays(family->delays, delays_of(group));
  }
  std::erase_if(waits, is_complete);
  keep_first(waits, most_entries);
}

void add_delays(std::vector<RankSeconds> &into, std::vector<RankSeconds> from) {
  merge_sorted(into, from, &RankSeconds::rank, [](RankSeconds &sum, RankSeconds more) { sum.seconds += more.seconds; });
  if (into.size() <= most_delays) return;
  into = longest(std::move(into), most_delays);
  std::ranges::sort(into, {}, &RankSeconds::rank);
}

std::vector<RankSeconds> longest(std::vector<RankSeconds> times, size_t count) {
  std::ranges::sort(times, {}, [](const RankSeconds &time) { return std::pair(-time.seconds, time.rank); });
  keep_first(times, count);
  return times;
}

}  // namespace cohort::profile
