// Lengths of time, as users write and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace cohort {

// The seconds in "600", "0.5s", "5m" or one of Slurm's forms, such as "00:05:00". Gives 0 for no limit, which is "off",
// an empty text, or a number that isn't above 0; and nothing for a text that is no duration.
std::optional<double> parse_duration(std::string_view text);

// "2 s", "0.25 s".
std::string in_seconds(double seconds);

}  // namespace cohort
