#include "collectives/tuning.hpp"

#include <charconv>
#include <optional>

#include "support/collective_traits.hpp"
#include "support/error.hpp"

namespace cohort::collectives {
namespace {

constexpr size_t format_version = 1;
// Bounded, since selection searches the rules one by one.
constexpr size_t most_rules = 1000;

// Such as 12 or, `in_bytes`, 64k, 1mib or 512b.
std::optional<size_t> parse_number(std::string_view word, bool in_bytes) {
  size_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc()) return std::nullopt;
  const std::string_view unit = word.substr(static_cast<size_t>(end - word.data()));
  if (unit.empty() || (in_bytes && unit == "b")) return number;
  const size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string_view rest = unit.substr(1);
  if (!in_bytes || power == std::string_view::npos || !(rest.empty() || rest == "b" || rest == "ib"))
    return std::nullopt;
  const size_t shift = 10 * (power + 1);
  return number <= SIZE_MAX >> shift ? std::optional(number << shift) : std::nullopt;
}

template <class T>
algorithms::Interval<T> parse_range(const WordLine &line, size_t column, const char *what,
                                    algorithms::Interval<T> all) {
  constexpr bool in_bytes = std::is_same_v<T, size_t>;
  const std::string_view word = line.words[column];
  if (word == "any" || word == "*") return all;
  const size_t dash = word.find('-');
  const std::string_view upper = dash == std::string_view::npos ? word : word.substr(dash + 1);
  const std::optional<size_t> least = parse_number(word.substr(0, dash), in_bytes);
  const std::optional<size_t> most = upper.empty() ? static_cast<size_t>(all.most) : parse_number(upper, in_bytes);
  if (!least || !most || *least < static_cast<size_t>(all.least) || *most > static_cast<size_t>(all.most)) {
    fail(COHORT_ERR_ARGUMENT, line.origin, " has ", in_quotes(word), " for the ", what, "; write ",
         in_bytes ? "512, 0-64K, 1MiB-" : "4, 2-16, 32-", " or any");
  }
  if (*least > *most)
    fail(COHORT_ERR_ARGUMENT, line.origin, " has the range ", in_quotes(word), ", which runs backwards");
  return {static_cast<T>(*least), static_cast<T>(*most)};
}

void check_format(const WordLine &line) {
  const bool is_heading = line.words.size() == 2 && line.words[0] == "format";
  const size_t version = is_heading ? parse_number(line.words[1], false).value_or(0) : 0;
  if (version == 0) fail(COHORT_ERR_ARGUMENT, line.origin, " must be \"format ", format_version, "\"");
  if (version > format_version) {
    fail(COHORT_ERR_UNSUPPORTED, line.origin, " says format ", version, ", but this Cohort reads only format ",
         format_version, "; run cohort-bench --tune again");
  }
}

algorithms::Rule parse_rule(const WordLine &line) {
  const std::vector<std::string> &words = line.words;
  const bool passes_on = words.size() == 6 && words[5] == "mpi-is-faster";
  if (words.size() != 5 && !passes_on) {
    fail(COHORT_ERR_ARGUMENT, line.origin, " has ", words.size(),
         " words. Write COLLECTIVE NODES RANKS BYTES ALGORITHM, with no space inside any, and after that only "
         "mpi-is-faster");
  }
  algorithms::Rule rule{};
  rule.collective = parse_collective(words[0], line.origin);
  rule.nodes = parse_range(line, 1, "nodes", algorithms::any_ranks);
  rule.ranks = parse_range(line, 2, "ranks", algorithms::any_ranks);
  rule.bytes = parse_range(line, 3, "bytes", algorithms::any_bytes);
  rule.algorithm = &parse_algorithm(rule.collective, words[4], line.origin);
  rule.reason = line.origin.c_str();
  rule.mpi_is_faster = passes_on;
  if (!traits_of(rule.collective).sizes_are_shared() && (rule.bytes.least != 0 || rule.bytes.most != SIZE_MAX)) {
    fail(COHORT_ERR_ARGUMENT, line.origin, " gives bytes for ", words[0],
         ", whose ranks know no size in common; write any");
  }
  return rule;
}

}  // namespace

std::vector<algorithms::Rule> parse_tuning(std::span<const WordLine> lines) {
  if (lines.empty()) return {};
  check_format(lines[0]);
  if (lines.size() > most_rules + 1) {
    fail(COHORT_ERR_ARGUMENT, lines[most_rules + 1].origin, " is past the limit of ", most_rules, " rules");
  }
  std::vector<algorithms::Rule> rules;
  for (const WordLine &line : lines.subspan(1)) {
    // Files may be joined end to end.
    if (line.words[0] == "format") {
      check_format(line);
    } else {
      rules.push_back(parse_rule(line));
    }
  }
  return rules;
}

cohort_collective_t parse_collective(const std::string &name, const std::string &origin) {
  std::vector<std::string_view> names;
  for (int collective = COHORT_BARRIER; collective <= last_collective; ++collective) {
    if (name == traits_of(collective).name) return static_cast<cohort_collective_t>(collective);
    names.emplace_back(traits_of(collective).name);
  }
  fail(COHORT_ERR_ARGUMENT, origin, " names ", in_quotes(name), ", which is no collective; use ", listed(names));
}

const algorithms::Algorithm &parse_algorithm(cohort_collective_t collective, const std::string &name,
                                             const std::string &origin) {
  std::vector<std::string_view> names;
  for (const algorithms::Algorithm *candidate : algorithms::candidates(collective)) {
    if (name == candidate->name) return *candidate;
    names.emplace_back(candidate->name);
  }
  fail(COHORT_ERR_ARGUMENT, origin, " names ", in_quotes(name), ", which is no algorithm for ",
       traits_of(collective).name, "; use ", listed(names));
}

}  // namespace cohort::collectives
