// The text of COHORT_REPORT.
#pragma once

#include <functional>

#include "profile/summary.hpp"

namespace cohort::profile {

// Whole lines, or nothing if no call was made. `name_of` puts a world rank in words.
std::string report_on(const Summary &summary, const std::function<std::string(int)> &name_of);

}  // namespace cohort::profile
