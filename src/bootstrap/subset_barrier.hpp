// How some of a group's ranks find each other before they have a communicator.
#pragma once

#include <span>

#include "group/group.hpp"

namespace cohort::bootstrap {

// Returns once all the listed ranks have called it. Throws COHORT_ERR_MISMATCH on all if their lists differ in order.
// A wait beyond `time_limit`, if that is above 0, breaks the parent. Allocates nothing unless it fails.
void meet(group::Group &parent, std::span<const int> ranks, double time_limit);

}  // namespace cohort::bootstrap
