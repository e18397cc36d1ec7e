#include "support/text.hpp"

#include <algorithm>
#include <numeric>

namespace cohort {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char character : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (character == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string normalized(std::string_view text) {
  constexpr std::string_view space = " \t\r\n\v\f";
  const size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  std::string result(text.substr(first, text.find_last_not_of(space) - first + 1));
  // Not std::tolower, whose answer depends on the program's locale.
  for (char &c : result) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return result;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> items;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    if (std::string item = normalized(text.substr(begin, end - begin)); !item.empty()) items.push_back(std::move(item));
    begin = end + 1;
  }
  return items;
}

std::string listed(std::span<const std::string_view> names) {
  std::string text;
  for (const std::string_view name : names) text += concat(text.empty() ? "" : ", ", name);
  return text;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t longest = 128;
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result = "\"";
  for (const char c : text.substr(0, longest)) {
    const auto code = static_cast<unsigned char>(c);
    if (code < 0x20 || code == 0x7f) {
      result += {'\\', 'x', digits[code >> 4], digits[code & 15]};
    } else {
      if (c == '"' || c == '\\') result += '\\';
      result += c;
    }
  }
  return result + (text.size() > longest ? "...\"" : "\"");
}

std::string rank_list(std::span<const int> ranks) {
  constexpr int most_runs = 8;
  std::string text = ranks.size() == 1 ? "rank " : "ranks ";
  size_t first = 0;
  for (int runs = 0; first < ranks.size() && runs < most_runs; ++runs) {
    size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    text += concat(runs == 0 ? "" : ", ", ranks[first]);
    if (last > first) text += concat("-", ranks[last]);
    first = last + 1;
  }
  if (first < ranks.size()) text += concat(" and ", ranks.size() - first, " more");
  return text;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  const std::string wanted = normalized(word);
  return *std::ranges::min_element(candidates, {},
                                   [&](std::string_view name) { return edit_distance(wanted, normalized(name)); });
}

}  // namespace cohort
