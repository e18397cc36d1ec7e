#include "profile/report.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <span>

#include "support/text.hpp"

namespace cohort::profile {
namespace {

constexpr size_t most_families = 8;
constexpr size_t most_latecomers = 5;
constexpr size_t most_calls_in_headline = 3;

template <class... Values>
std::string formatted(const char *format, Values... values) {
  std::array<char, 200> text{};
  std::snprintf(text.data(), text.size(), format, values...);
  return text.data();
}

std::string counted(int64_t count, const char *noun) { return concat(count, " ", noun, count == 1 ? "" : "s"); }

std::string share_of(const Summary &job, double seconds) {
  return formatted("%.1f%%", job.seconds > 0 ? 100 * seconds / job.seconds : 0);
}

double seconds_of(std::span<const Row> rows) {
  double seconds = 0;
  for (const Row &row : rows) seconds += row.sums.seconds;
  return seconds;
}

std::vector<Row> longest_first(std::vector<Row> rows) {
  std::ranges::sort(rows, std::greater(), [](const Row &row) { return row.sums.seconds; });
  return rows;
}

std::vector<RankSeconds> latecomers_among(const std::vector<RankSeconds> &delays, size_t count) {
  std::vector<RankSeconds> latecomers = longest(delays, count);
  std::erase_if(latecomers, [](const RankSeconds &delay) { return delay.seconds < 1e-3; });
  return latecomers;
}

std::string headline_of(const Summary &job, const std::function<std::string(int)> &name_of) {
  std::string text =
      concat("cohort: the job's ", counted(job.ranks, "rank"), " spent ", share_of(job, seconds_of(job.rows)),
             formatted(" of %.3f s in Cohort:", job.seconds / static_cast<double>(job.ranks)));
  const std::vector<Row> rows = longest_first(job.rows);
  for (size_t i = 0; i < std::min(rows.size(), most_calls_in_headline); ++i) {
    text += concat(i == 0 ? " " : ", ", rows[i].name, " ", share_of(job, rows[i].sums.seconds));
    if (rows[i].sums.packing > 0) text += concat(" (packing ", share_of(job, rows[i].sums.packing), ")");
  }
  std::vector<RankSeconds> delays;
  for (const Family &family : job.families) add_delays(delays, family.delays);
  for (const RankSeconds &delay : latecomers_among(delays, 1))
    text += concat("; ", name_of(delay.rank), " was waited for most");
  return text + "\n";
}

std::string title_of(const Family &family) {
  const bool is_one = family.groups <= 1;
  const std::string tag = in_quotes(family.tag);
  std::string text = is_one ? "a group" : counted(family.groups, "group");
  if (!family.tag.empty()) {
    text = family.has_inherited_tag
               ? concat(is_one ? "a subgroup" : counted(family.groups, "subgroup"), " of ", tag, ",")
               : concat(is_one ? "group" : text, " ", tag);
  }
  const bool is_one_rank = family.key.size() == 1 && family.examples.size() == 1;
  text += concat(" of ", counted(family.key.size(), "rank"), is_one ? "" : " each", ", with world rank",
                 is_one_rank ? "" : "s");
  for (size_t i = 0; i < family.examples.size(); ++i)
    text += concat(i == 0 ? " " : "; ", i + 1 < Family::most_examples ? family.examples[i].text : "...");
  return concat("cohort: report on ", text, "\n");
}

std::string line_of(const Row &row, double ranks) {
  const Row::Sums &sums = row.sums;
  const double calls = sums.calls / ranks;
  const int decimals = calls < 100 && calls != std::floor(calls) ? 2 : 0;
  std::string text =
      concat(formatted("cohort:   %-21s %10.*f %14.0f %12.6f %12.6f %7d  ", row.name.c_str(), decimals, calls,
                       sums.bytes / ranks, sums.seconds / ranks, sums.slowest.seconds, sums.slowest.rank),
             sums.transports.text().empty() ? "-" : sums.transports.text(), "\n");
  if (sums.packing <= 0) return text;
  return text + formatted("cohort:     %-45s %12.6f\n", "of that, packing", sums.packing / ranks) +
         formatted("cohort:     %-45s %12.6f\n", "of that, waiting and transfer",
                   (sums.seconds - sums.packing) / ranks);
}

std::string section_of(const Family &family, const std::function<std::string(int)> &name_of) {
  std::string text = title_of(family) + formatted("cohort:   %-21s %10s %14s %12s %12s %7s  transport\n", "call",
                                                  "calls", "bytes", "mean (s)", "most (s)", "on rank");
  for (const Row &row : longest_first(family.rows)) text += line_of(row, static_cast<double>(family.accounts));
  for (const auto &[rank, seconds] : latecomers_among(family.delays, most_latecomers))
    text += concat(formatted("cohort:   the others waited %.3f s for ", seconds), name_of(rank), "\n");
  return text;
}

}  // namespace

std::string report_on(const Summary &summary, const std::function<std::string(int)> &name_of) {
  if (summary.rows.empty()) return {};
  std::vector<const Family *> shown;
  int64_t other_groups = summary.groups;
  for (const Family &family : summary.families) {
    if (!family.rows.empty()) shown.push_back(&family);
    if (family.rows.empty()) other_groups -= family.groups;
  }
  std::ranges::sort(shown, std::greater(), [](const Family *family) { return seconds_of(family->rows); });
  shown.resize(std::min(shown.size(), most_families));

  std::string text = headline_of(summary, name_of);
  double other_seconds = seconds_of(summary.rows);
  for (const Family *family : shown) {
    text += section_of(*family, name_of);
    other_groups -= family->groups;
    other_seconds -= seconds_of(family->rows);
  }
  if (other_groups <= 0) return text;
  return concat(text, "cohort: ", counted(other_groups, "other group"), " took ",
                share_of(summary, std::max(other_seconds, 0.0)), " of the job's time\n");
}

}  // namespace cohort::profile
