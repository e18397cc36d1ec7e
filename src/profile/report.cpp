#include "profile/report.hpp"

#include <algorithm>
#include <cstdio>
#include <map>

#include "support/text.hpp"

namespace cohort::profile {
namespace {

template <class... Values>
std::string formatted(const char *format, Values... values) {
  std::array<char, 200> text{};
  std::snprintf(text.data(), text.size(), format, values...);
  return text.data();
}

std::string rows_of(const Summary &summary, const Counters &own, double ranks) {
  std::string text;
  for (size_t row = 0; row < row_count; ++row) {
    if (own.totals().calls[row] == 0) continue;
    const RankSeconds &slowest = summary.extremes.negated_rows[row];
    text +=
        formatted("cohort:   %-15s %10.0f %14.0f %12.6f %12.6f %7d  ", row_name(row), own.totals().calls[row],
                  summary.sums.bytes[row] / ranks, summary.sums.seconds[row] / ranks, -slowest.seconds, slowest.rank);
    text += own.transports(row) + "\n";
  }
  return text;
}

// In each window, the rank that spent the least time is charged with what the others spent beyond that.
std::string latecomers_of(const Summary &summary, const bootstrap::PeerTable &peer_table) {
  constexpr size_t most_named = 5;
  constexpr double least_seconds = 1e-3;
  const auto ranks = static_cast<double>(peer_table.size());
  std::map<int, double> delays;
  for (size_t i = 0; i < Totals::window_count && ranks > 1; ++i) {
    const RankSeconds &last = summary.extremes.windows[i];
    delays[last.rank] += (summary.sums.windows[i] - ranks * last.seconds) / (ranks - 1);
  }
  std::vector<std::pair<int, double>> worst(delays.begin(), delays.end());
  std::ranges::stable_sort(worst, std::greater(), &std::pair<int, double>::second);
  worst.resize(std::min(worst.size(), most_named));
  std::string text;
  for (const auto &[rank, seconds] : worst) {
    if (seconds < least_seconds) break;
    text += concat(formatted("cohort:   the others waited %.3f s for ", seconds),
                   bootstrap::with_hosts(peer_table, {&rank, 1}), "\n");
  }
  return text;
}

}  // namespace

Extremes extremes_of(const Totals &totals, int rank) {
  Extremes extremes;
  for (size_t i = 0; i < row_count; ++i) extremes.negated_rows[i] = {-totals.seconds[i], rank};
  for (size_t i = 0; i < Totals::window_count; ++i) extremes.windows[i] = {totals.windows[i], rank};
  return extremes;
}

std::string report_on(const std::string &tag, const bootstrap::PeerTable &peer_table, double seconds,
                      const Summary &summary, const Counters &own) {
  const std::string rows = rows_of(summary, own, static_cast<double>(peer_table.size()));
  if (rows.empty()) return {};
  return concat("cohort: report on ", tag.empty() ? "a group" : "group " + in_quotes(tag), " of ", peer_table.size(),
                peer_table.size() == 1 ? " rank" : " ranks", formatted(", which lasted %.3f s\n", seconds),
                formatted("cohort:   %-15s %10s %14s %12s %12s %7s  transport\n", "collective", "calls", "bytes",
                          "mean (s)", "most (s)", "on rank"),
                rows, latecomers_of(summary, peer_table));
}

}  // namespace cohort::profile
