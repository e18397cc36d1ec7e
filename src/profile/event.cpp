#include "profile/event.hpp"

#include <algorithm>
#include <chrono>

namespace cohort::profile {
namespace {

template <class Clock>
int64_t read_clock() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now().time_since_epoch()).count();
}

std::string_view take_first(std::string_view &list) {
  const std::string_view first = list.substr(0, list.find(','));
  list.remove_prefix(std::min(first.size() + 1, list.size()));
  return first;
}

bool lists(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    if (take_first(list) == name) return true;
  }
  return false;
}

}  // namespace

int64_t now() {
  static const int64_t booted = read_clock<std::chrono::system_clock>() - read_clock<std::chrono::steady_clock>();
  return booted + read_clock<std::chrono::steady_clock>();
}

void TransportList::add(std::string_view names) {
  constexpr size_t longest_name = 15;
  while (!names.empty()) {
    const std::string_view name = take_first(names).substr(0, longest_name);
    size_t end = text().size();
    if (lists(text(), name) || end + 1 + name.size() >= text_.size()) continue;
    if (end != 0) text_[end++] = ',';
    name.copy(&text_[end], name.size());
  }
}

}  // namespace cohort::profile
