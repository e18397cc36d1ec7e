// Groups that form around an id, whose members don't know each other beforehand.
#pragma once

#include <memory>

#include "group/group.hpp"

namespace cohort::group {

// Local.
cohort_unique_id_t make_unique_id(Group &world);

// Involves only the process that made the id and those that join with it.
std::unique_ptr<Group> join(Group &world, const cohort_unique_id_t &id, int size, int rank,
                            const cohort_options_t *options);

}  // namespace cohort::group
