// COHORT_ERRORS: what becomes of a failure beside its result, for programs that check none.
#pragma once

#include <string_view>

namespace cohort {

enum class ErrorPolicy { print, silence, abort };

// Throws COHORT_ERR_ARGUMENT.
ErrorPolicy parse_error_policy(std::string_view text);

// The engine has printed why a group is broken, so the results that repeat it needn't be.
void note_broken_group() noexcept;
bool has_broken_group() noexcept;

}  // namespace cohort
