// The values that options take. Each parser throws a Refusal that says what it would accept.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/elements.hpp"
#include "tools/bench/operation.hpp"

namespace cohort::bench {

// Names between commas, or "all".
std::vector<const Operation *> parse_operations(std::string_view text);
std::vector<const Type *> parse_types(std::string_view text);
std::vector<const Operator *> parse_operators(std::string_view text);

// Sizes and ranges between commas: "8,1K:4MiB:4".
std::vector<size_t> parse_sizes(std::string_view text);
// "512 B", "8 KiB": the largest unit that divides it.
std::string size_label(size_t bytes);

std::vector<size_t> parse_extents(std::string_view text);
// Groups of words between commas: "x n=64,ghosts".
using Words = std::vector<std::string>;
std::vector<Words> parse_filters(std::string_view text);

size_t parse_whole_number(std::string_view text, size_t least, size_t most);
double parse_seconds(std::string_view text);
double parse_scale(std::string_view text);

}  // namespace cohort::bench
