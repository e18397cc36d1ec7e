#include "tools/bench/values.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"
#include "tools/bench/job.hpp"

namespace cohort::bench {
namespace {

struct Unit {
  std::string_view letter;
  std::string_view label;
  size_t bytes;
};
constexpr Unit units[] = {{"g", "GiB", 1 << 30}, {"m", "MiB", 1 << 20}, {"k", "KiB", 1 << 10}, {"", "B", 1}};
constexpr size_t largest_size = size_t{1} << 40;

std::vector<std::string> items_of(std::string_view text) {
  std::vector<std::string> items = split(text, ',');
  if (items.empty()) throw Refusal("the list is empty.");
  return items;
}

template <class Row>
std::vector<const Row *> pointers_to(std::span<const Row> rows) {
  std::vector<const Row *> pointers;
  pointers.reserve(rows.size());
  for (const Row &row : rows) pointers.push_back(&row);
  return pointers;
}

// "all" stands for the first `in_all` rows.
template <class Row, class NameOf, class IsAlias>
std::vector<const Row *> choose(std::string_view text, const std::vector<const Row *> &rows, size_t in_all,
                                NameOf name_of, IsAlias is_alias) {
  std::vector<const Row *> chosen;
  for (const std::string &item : items_of(text)) {
    const size_t before = chosen.size();
    std::vector<std::string_view> names;
    for (size_t i = 0; i < rows.size(); ++i) {
      names.emplace_back(name_of(*rows[i]));
      if (item == "all" ? i < in_all : item == names.back() || is_alias(item, *rows[i])) chosen.push_back(rows[i]);
    }
    if (chosen.size() == before) throw Refusal(concat(in_quotes(item), " is not one of ", listed(names), ", all."));
  }
  return chosen;
}

size_t parse_size(std::string_view text) {
  size_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string suffix = normalized(text.substr(rest - text.data()));
  for (const Unit &unit : units) {
    if (suffix != unit.letter && suffix != concat(unit.letter, "b") && suffix != normalized(unit.label)) continue;
    if (error == std::errc::invalid_argument) break;
    if (error == std::errc() && number <= largest_size / unit.bytes) return number * unit.bytes;
    throw Refusal(concat(in_quotes(text), " is more than ", size_label(largest_size), "."));
  }
  throw Refusal(concat(in_quotes(text), " is not a size, such as 8, 64K or 1MiB."));
}

void append_range(std::vector<size_t> &sizes, std::string_view text) {
  const std::vector<std::string> parts = split(text, ':');
  const auto colons = static_cast<size_t>(std::count(text.begin(), text.end(), ':'));
  if (colons > 2 || parts.size() != colons + 1) {
    throw Refusal(concat(in_quotes(text), " is not a range, such as 8:1M or 8:1M:4."));
  }
  const size_t first = parse_size(parts[0]);
  const size_t last = parse_size(parts[1]);
  const size_t factor = colons == 2 ? parse_whole_number(parts[2], 2, 1 << 20) : 2;
  if (first == 0 || first > last) {
    throw Refusal(concat("the range ", in_quotes(text), " must start above 0, and not above its end."));
  }
  for (size_t size = first; size <= last; size *= factor) sizes.push_back(size);
}

double parse_real(std::string_view text, std::string_view what, int most) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && rest == text.data() + text.size() && number >= 0 && number <= most) return number;
  throw Refusal(concat(in_quotes(text), " is not ", what, " from 0 to ", most, "."));
}

}  // namespace

std::vector<const Operation *> parse_operations(std::string_view text) {
  std::vector<const Operation *> rows = pointers_to(collective_operations());
  for (const Operation &row : message_operations()) rows.push_back(&row);
  for (const Operation &row : pattern_operations()) rows.push_back(&row);
  return choose(
      text, rows, collective_operations().size(), [](const Operation &row) { return row.name; },
      [](const std::string &, const Operation &) { return false; });
}

std::vector<const Type *> parse_types(std::string_view text) {
  return choose(
      text, pointers_to(all_types()), all_types().size(), [](const Type &row) { return cohort_dtype_name(row.dtype); },
      [](const std::string &name, const Type &row) {
        cohort_dtype_t dtype = 0;
        return cohort_dtype_parse(name.c_str(), &dtype) == COHORT_SUCCESS && dtype == row.dtype;
      });
}

std::vector<const Operator *> parse_operators(std::string_view text) {
  return choose(
      text, pointers_to(all_operators()), all_operators().size(),
      [](const Operator &row) { return cohort_op_name(row.op); },
      [](const std::string &name, const Operator &row) {
        cohort_op_t op = 0;
        return cohort_op_parse(name.c_str(), &op) == COHORT_SUCCESS && op == row.op;
      });
}

std::vector<size_t> parse_sizes(std::string_view text) {
  std::vector<size_t> sizes;
  for (const std::string &item : items_of(text)) {
    if (item.find(':') == std::string::npos) {
      sizes.push_back(parse_size(item));
    } else {
      append_range(sizes, item);
    }
  }
  return sizes;
}

std::string size_label(size_t bytes) {
  for (const Unit &unit : units) {
    if (bytes >= unit.bytes && bytes % unit.bytes == 0) return concat(bytes / unit.bytes, " ", unit.label);
  }
  return "0 B";
}

size_t parse_whole_number(std::string_view text, size_t least, size_t most) {
  size_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && rest == text.data() + text.size() && number >= least && number <= most) return number;
  throw Refusal(concat(in_quotes(text), " is not a whole number from ", least, " to ", most, "."));
}

std::vector<size_t> parse_extents(std::string_view text) {
  std::vector<size_t> extents;
  for (const std::string &item : items_of(text)) extents.push_back(parse_whole_number(item, 1, 1000000000));
  return extents;
}

std::vector<Words> parse_filters(std::string_view text) {
  std::vector<Words> filters;
  for (const std::string &item : items_of(text)) filters.push_back(split(item, ' '));
  return filters;
}

double parse_seconds(std::string_view text) { return parse_real(text, "a number of seconds", 3600); }
double parse_scale(std::string_view text) { return parse_real(text, "a factor", 1000); }

}  // namespace cohort::bench
