// What the writers of JSON share.
#pragma once

#include <string>
#include <string_view>

namespace cohort {

// In quotes. A byte that is not UTF-8 becomes the replacement character.
std::string json_string(std::string_view text);

}  // namespace cohort
