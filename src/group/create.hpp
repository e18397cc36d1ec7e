// The ways to make a group. Each fails on all its ranks or on none, and gives NULL to a rank that is left out.
#pragma once

#include <memory>
#include <span>

#include "group/group.hpp"

namespace cohort::group {

using SettingsSource = Settings (*)(bool speaker);

std::unique_ptr<Group> from_mpi(MPI_Comm comm, const cohort_options_t *options, const char *default_tag,
                                SettingsSource read_settings = settings_from_environment);
std::unique_ptr<Group> create(Group &parent, std::span<const int> ranks, const cohort_options_t *options);
std::unique_ptr<Group> split(Group &parent, int color, int key, const cohort_options_t *options);
std::unique_ptr<Group> split_level(Group &parent, int level, const cohort_options_t *options);

// Collective. A new communicator of the group's ranks, which is the caller's. `objection` is a fault in the caller's
// arguments.
MPI_Comm to_mpi(Group &group, const char *objection);

}  // namespace cohort::group
