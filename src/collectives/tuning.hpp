// The rules in a tuning file. cohort-tuning(7) has the format.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "collectives/algorithms/rules.hpp"
#include "support/word_file.hpp"

namespace cohort::collectives {

// The rules' reasons point into `lines`. Throws COHORT_ERR_ARGUMENT with the line of the first mistake.
std::vector<algorithms::Rule> parse_tuning(std::span<const WordLine> lines);

// These throw COHORT_ERR_ARGUMENT and list the good names. `origin` is where the name was given.
cohort_collective_t parse_collective(const std::string &name, const std::string &origin);
const algorithms::Algorithm &parse_algorithm(cohort_collective_t collective, const std::string &name,
                                             const std::string &origin);

}  // namespace cohort::collectives
