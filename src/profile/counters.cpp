#include "profile/counters.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace cohort::profile {
namespace {

template <class Clock>
int64_t read_clock() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now().time_since_epoch()).count();
}

bool lists(std::string_view list, std::string_view name) {
  for (size_t first = 0; first < list.size();) {
    const size_t end = std::min(list.find(',', first), list.size());
    if (list.substr(first, end - first) == name) return true;
    first = end + 1;
  }
  return false;
}

}  // namespace

int64_t now() {
  static const int64_t booted = read_clock<std::chrono::system_clock>() - read_clock<std::chrono::steady_clock>();
  return booted + read_clock<std::chrono::steady_clock>();
}

size_t row_of(const cohort_signature_t &signature) {
  return is_collective(signature.collective) ? signature.collective : 0;
}

const char *row_name(size_t row) { return row == 0 ? "batch" : traits_of(static_cast<int>(row)).name; }

void Counters::note(const Event &event, bool is_synchronizing) {
  const size_t row = row_of(event.signature);
  const double seconds = static_cast<double>(event.duration) * 1e-9;
  // A batch may take several exchanges under one sequence number, and counts as one call.
  if (std::exchange(last_sequence_, event.signature.sequence) != event.signature.sequence) ++totals_.calls[row];
  totals_.bytes[row] += static_cast<double>(event.bytes);
  totals_.seconds[row] += seconds;
  if (is_synchronizing) add_to_window(seconds);
  if (most_events_ != 0) events_[event_count_++ % most_events_] = event;

  std::string &list = transports_[row];
  if (!lists(list, event.transport.data())) list.append(list.empty() ? "" : ",").append(event.transport.data());
}

void Counters::add_to_window(double seconds) {
  std::array<double, Totals::window_count> &windows = totals_.windows;
  if (synchronizing_calls_ == window_length_ * windows.size()) {
    for (size_t i = 0; i < windows.size(); ++i)
      windows[i] = 2 * i < windows.size() ? windows[2 * i] + windows[2 * i + 1] : 0;
    window_length_ *= 2;
  }
  windows[synchronizing_calls_++ / window_length_] += seconds;
}

std::span<Event> Counters::close_events() {
  const std::span kept(events_.get(), std::min<uint64_t>(event_count_, most_events_));
  if (event_count_ > most_events_)
    std::rotate(kept.data(), &kept[event_count_ % most_events_], kept.data() + kept.size());
  return kept;
}

}  // namespace cohort::profile
