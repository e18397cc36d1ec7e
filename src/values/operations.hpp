// Scatter, gather, replicate and the sum, for any members. Arguments are as the program gave them, with one value or
// result for each local member; the ranks agree on the outcome of checking them, so one rank's mistake fails all.
#pragma once

#include "values/members.hpp"

namespace cohort::values {

using Options = cohort_value_options_t;

void scatter(Members &members, const cohort_value_t *value, const Options *options, int root, cohort_value_t **pieces,
             int *filled);
void scatter_arguments(Members &members, const cohort_value_t *positional, const cohort_value_t *named,
                       const Options *options, int root, cohort_value_t **pieces, int *filled);
void gather(Members &members, const cohort_value_t *const *pieces, const Options *given, int root,
            cohort_value_t **wholes);
void replicate(Members &members, const cohort_value_t *value, const Options *given, int root, cohort_value_t **copies);
void sum(Members &members, const cohort_value_t *const *copies, int root);

}  // namespace cohort::values
