// Connects links of a transport among a group's ranks.
#pragma once

#include <span>
#include <string>

#include "bootstrap/attempt.hpp"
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
  std::string trouble;             // why a link failed anywhere among the ranks that took part, or empty
  std::string warning;             // that the transport failed, or runs slower than it could; or empty
};

// Where links are connected: among a whole group, or among the ranks of one of its nodes.
struct Scope {
  MessageOob &oob;
  const void *communicators;  // as for progress::Link
  progress::Engine &engine;
  Attempt &attempt;
};

// Collective over the scope, whose ranks may open separate links: each names the members of its own as ascending ranks
// of the group, or none. The result counts only while the attempt goes on.
Connection connect(const cohort_transport_t &transport, std::span<const int> members, const Scope &scope);

}  // namespace cohort::bootstrap
