// Takes a transport through its set-up.
#pragma once

#include <span>
#include <string>

#include "bootstrap/communicators.hpp"
#include "progress/engine.hpp"

namespace cohort::bootstrap {

struct Connection {
  progress::Link *link = nullptr;  // the engine's; NULL if one of the members failed
  std::string trouble;             // why a link failed anywhere in the group, or empty: the same on all ranks
};

// Collective over the whole group, whose ranks may open separate links: each names the members of its own, or none.
Connection connect(const cohort_transport_t &transport, std::span<const int> members, const Communicators &comms,
                   progress::Engine &engine);

// Once a process for each transport, if it failed or is worse than it could be. The `speaker` prints it.
void warn_of_trouble(const cohort_transport_t &transport, const Connection &connection, bool speaker);

}  // namespace cohort::bootstrap
