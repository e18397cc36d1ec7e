// What the library says on standard error.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

namespace cohort {

// One line that starts with "cohort: ", in one write. Allocates nothing.
void print_line(std::initializer_list<std::string_view> parts) noexcept;

// Prints at most one warning on a topic in a process's life. All the ranks concerned call it, and only the one whose
// `speaker` is true prints.
void warn_once(std::string_view topic, bool speaker, std::string_view text);

// COHORT_DEBUG: what the making of a group decides, and why. The group's rank 0 writes it.
class DebugLog {
 public:
  DebugLog() = default;  // silent
  explicit DebugLog(std::string group_label) : group_label_(std::move(group_label)) {}

  // `make_text` is called only if the log is on. Debugging must not change what fails, so nothing is thrown.
  template <class MakeText>
  void write(MakeText make_text) const noexcept {
    try {
      if (!group_label_.empty()) print_line({"debug: group ", group_label_, ": ", make_text()});
    } catch (...) {  // The line is lost.
    }
  }

 private:
  std::string group_label_;
};

}  // namespace cohort
