// One link for the program's messages, made of one to the node's ranks and one to all.
#pragma once

#include <memory>
#include <span>

#include "progress/link.hpp"

namespace cohort::messages {

// `near` connects the group ranks `neighbours`, which ascend and are not all. It gets their messages. `far` gets the
// rest. Both must give a receive its sender as soon as it has met its message, and match only within `recv`, `test` and
// `cancel`. They must outlive the result.
std::unique_ptr<progress::Link> make_router(progress::Link &near, progress::Link &far, std::span<const int> neighbours,
                                            int group_size);

}  // namespace cohort::messages
