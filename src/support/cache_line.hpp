// The units in which cores pass memory to each other.
#pragma once

#include <cstddef>

namespace cohort {

constexpr size_t line_bytes = 64;
constexpr size_t apart = 128;  // processors fetch lines in pairs

}  // namespace cohort
