// Connects links of a transport among a group's ranks.
#pragma once

#include <span>
#include <string>

#include "bootstrap/communicators.hpp"
#include "bootstrap/handshake.hpp"
#include "progress/engine.hpp"

namespace cohort::bootstrap {

// This rank's step function for a Handshake: it opens `link` and connects it. The other arguments are as for
// progress::Link.
Handshake::Step connecting(const cohort_transport_t &transport, std::unique_ptr<progress::Link> &link,
                           const std::string &group_label, std::vector<int> members, int own_rank,
                           const void *communicators, progress::LinkDevice device = {});

struct Connection {
  progress::Link *link = nullptr;  // the engine's; NULL if one of the members failed
  std::string trouble;             // why a link failed anywhere in the group, or empty: the same on all ranks
};

// Collective over the whole group, whose ranks may open separate links: each names the members of its own, or none.
Connection connect(const cohort_transport_t &transport, std::span<const int> members, Communicators &comms,
                   progress::Engine &engine);

// Warns, once a process for each transport, if it failed or runs slower than it could. Only the `speaker` prints.
void warn_of_trouble(const cohort_transport_t &transport, const Connection &connection, bool speaker);

}  // namespace cohort::bootstrap
