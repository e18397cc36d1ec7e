#include "support/error_policy.hpp"

#include <atomic>
#include <string>

#include "support/error.hpp"

namespace cohort {
namespace {

constinit std::atomic<bool> broken{false};

}  // namespace

ErrorPolicy parse_error_policy(std::string_view text) {
  const std::string word = normalized(text);
  if (word.empty() || word == "print") return ErrorPolicy::print;
  if (word == "return") return ErrorPolicy::silence;
  if (word == "abort") return ErrorPolicy::abort;
  fail(COHORT_ERR_ARGUMENT, "COHORT_ERRORS is ", in_quotes(text), "; use print, return or abort");
}

void note_broken_group() noexcept { broken = true; }

bool has_broken_group() noexcept { return broken; }

}  // namespace cohort
