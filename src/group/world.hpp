// The world group. Calls of cohort_init and cohort_finalize nest: the first makes it, and the last closes it.
#pragma once

#include "group/group.hpp"

namespace cohort::group {

void initialize(const cohort_options_t *options);
void finalize();
// NULL unless initialised.
Group *world() noexcept;
// True also after the world has been closed.
bool is_world(const Group *group) noexcept;

}  // namespace cohort::group
