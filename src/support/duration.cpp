#include "support/duration.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <utility>
#include <vector>

#include "support/text.hpp"

namespace cohort {
namespace {

constexpr double minute = 60;
constexpr double hour = 60 * minute;
constexpr double day = 24 * hour;

std::optional<double> parse_with_unit(std::string_view text) {
  static constexpr std::array<std::pair<std::string_view, double>, 7> units{
      {{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", minute}, {"min", minute}, {"h", hour}, {"d", day}}};
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string unit = normalized(text.substr(static_cast<size_t>(end - text.data())));
  for (const auto &[name, seconds] : units) {
    if (name == unit && std::isfinite(number * seconds)) return std::max(0.0, number * seconds);
  }
  return std::nullopt;
}

// As for sbatch --time: M:S, H:M:S, D-H, D-H:M or D-H:M:S.
std::optional<double> parse_slurm_time(std::string_view text) {
  std::vector<double> fields;
  std::string separators;
  for (const char *next = text.data(), *const end = next + text.size();;) {
    uint32_t field = 0;
    const auto [stop, error] = std::from_chars(next, end, field);
    if (error != std::errc()) return std::nullopt;
    fields.push_back(field);
    if (stop == end) break;
    separators += *stop;
    next = stop + 1;
  }
  const bool has_days = separators == "-" || separators == "-:" || separators == "-::";
  if (!has_days && separators != ":" && separators != "::") return std::nullopt;
  constexpr std::array<double, 4> units{day, hour, minute, 1};
  size_t unit = has_days ? 0 : units.size() - fields.size();
  double seconds = 0;
  for (const double field : fields) seconds += field * units[unit++];
  return seconds;
}

}  // namespace

std::optional<double> parse_duration(std::string_view text) {
  const std::string word = normalized(text);
  if (word.empty() || word == "off") return 0;
  const std::optional<double> seconds = parse_with_unit(word);
  return seconds ? seconds : parse_slurm_time(word);
}

std::string in_seconds(double seconds) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%g s", seconds);
  return text.data();
}

}  // namespace cohort
