#include "profile/account.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace cohort::profile {
namespace {

double seconds_in(int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

Members members_of(std::span<const int> world_ranks) {
  std::vector<int> ranks(world_ranks.begin(), world_ranks.end());
  std::ranges::sort(ranks);
  const int step = ranks.size() > 3 ? ranks[1] - ranks[0] : 0;
  if (step > 1 && std::ranges::adjacent_find(ranks, [&](int a, int b) { return b - a != step; }) == ranks.end())
    return {ranks[0], concat(ranks[0], "-", ranks.back(), " in steps of ", step)};
  const std::string list = rank_list(ranks);
  return {ranks[0], list.substr(list.find(' ') + 1)};
}

}  // namespace

Identity identity_of(std::span<const int> world_ranks, int rank, uint64_t name, uint64_t job) {
  uint64_t family = name;
  for (const int member : world_ranks) family = mix(family, static_cast<uint64_t>(member - world_ranks[0]));
  Identity identity;
  identity.family = {-std::ssize(world_ranks), family};
  identity.key = {-std::ssize(world_ranks), mix(mix(family, static_cast<uint64_t>(world_ranks[0])), job)};
  identity.members = members_of(world_ranks);
  identity.rank = rank;
  identity.world_rank = world_ranks[static_cast<size_t>(rank)];
  return identity;
}

// The ranks leave the making of a group together, so earlier waiting makes none of them late.
void Account::note_new_group() noexcept {
  const std::lock_guard lock(mutex_);
  overall_mark_ = process_.waiting;
  ++groups_;
}

Account::Ticket Account::note_call(const Call &call, const Stay &stay) {
  const std::lock_guard lock(mutex_);
  const Ticket ticket{call, stay.start, call.is_synchronizing ? synchronizing_calls_++ : 0};
  Counter &counter = counter_of(call.name);
  ++counter.calls;
  counter.bytes += call.bytes;
  counter.transports.add(call.transports.text());
  add_time(counter, ticket, stay);
  keep({call, stay, 0});
  return ticket;
}

void Account::note_wait(const Ticket &ticket, const Stay &stay, bool has_ended) {
  const std::lock_guard lock(mutex_);
  add_time(counter_of(ticket.call.name), ticket, stay);
  if (has_ended) keep({ticket.call, stay, ticket.start});
}

Account::Counter &Account::counter_of(const char *name) {
  for (Counter &counter : counters_) {
    if (counter.name == name) return counter;
  }
  for (Counter &counter : counters_) {
    if (std::strcmp(counter.name, name) == 0) return counter;
  }
  return counters_.emplace_back(Counter{.name = name});
}

void Account::add_time(Counter &counter, const Ticket &ticket, const Stay &stay) {
  counter.duration += stay.duration;
  counter.packing += stay.packing;
  const int64_t waiting = stay.duration - stay.packing;
  const int64_t overall = process_.waiting += waiting;
  if (ticket.call.is_synchronizing) {
    Window &window = window_of(ticket.place);
    window.waiting += waiting;
    window.overall += overall - std::exchange(overall_mark_, overall);
  } else {
    other_waiting_ += waiting;
    if (stay.awaited >= 0 && stay.awaited != identity_.rank) waiting_for_[stay.awaited] += waiting;
  }
}

// When all windows are in use, each two become one.
Account::Window &Account::window_of(uint64_t place) {
  for (; place / window_length_ >= most_windows; window_length_ *= 2) {
    windows_.resize(most_windows);
    for (size_t i = 0; i < most_windows / 2; ++i) {
      const Window first = windows_[2 * i];
      const Window second = windows_[2 * i + 1];
      windows_[i] = {first.waiting + second.waiting, first.overall + second.overall};
    }
    windows_.resize(most_windows / 2);
  }
  const size_t index = place / window_length_;
  if (index >= windows_.size()) windows_.resize(index + 1);
  return windows_[index];
}

void Account::keep(const Event &event) {
  constexpr size_t least_events = 16;
  if (most_events_ == 0) return;
  ++event_count_;
  if (events_.size() < most_events_) {
    if (process_.room_for_events-- > 0 || events_.size() < least_events) return events_.push_back(event);
    most_events_ = events_.size();
  }
  events_[oldest_] = event;
  oldest_ = (oldest_ + 1) % events_.size();
}

std::span<const Event> Account::sorted_events() {
  std::rotate(events_.begin(), events_.begin() + static_cast<ptrdiff_t>(std::exchange(oldest_, 0)), events_.end());
  return events_;
}

Waits Account::waits() const {
  Waits waits{identity_.key, identity_.family, synchronizing_calls_, {}, {}};
  waits.windows.reserve(windows_.size());
  for (const Window &window : windows_) {
    const double waiting = seconds_in(window.waiting);
    const double overall = seconds_in(window.overall);
    waits.windows.push_back({waiting, waiting, overall, {identity_.world_rank, overall}});
  }
  std::vector<RankSeconds> awaited;
  awaited.reserve(waiting_for_.size());
  for (const auto &[rank, waiting] : waiting_for_) awaited.push_back({rank, seconds_in(waiting)});
  Waits::Member &member = waits.members.emplace_back();
  member = {identity_.rank, identity_.world_rank, seconds_in(other_waiting_), {}};
  std::ranges::copy(longest(std::move(awaited), member.awaited.size()), member.awaited.begin());
  return waits;
}

Summary Account::summary() const {
  Summary summary;
  for (const Counter &counter : counters_) {
    const double seconds = seconds_in(counter.duration);
    summary.rows.push_back({counter.name,
                            {static_cast<double>(counter.calls),
                             static_cast<double>(counter.bytes),
                             seconds,
                             seconds_in(counter.packing),
                             {identity_.world_rank, seconds},
                             counter.transports}});
  }
  std::ranges::sort(summary.rows, {}, &Row::name);
  if (identity_.key.size() == 0) return summary;
  summary.families.push_back({identity_.family,
                              identity_.tag,
                              identity_.has_inherited_tag,
                              identity_.rank == 0 ? groups_ : 0,
                              1,
                              {identity_.members},
                              summary.rows,
                              {}});
  if (identity_.key.size() > 1) summary.waits.push_back(waits());
  return summary;
}

}  // namespace cohort::profile
