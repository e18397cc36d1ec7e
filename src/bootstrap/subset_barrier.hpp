// A barrier among some of a group's ranks, for use before they have a communicator of their own.
#pragma once

#include <span>

#include "bootstrap/communicators.hpp"
#include "bootstrap/peer_table.hpp"
#include "progress/engine.hpp"

namespace cohort::bootstrap {

// Returns once all the listed ranks have called it. Throws COHORT_ERR_MISMATCH on all if their lists differ in order.
// A wait beyond `time_limit`, if that is above 0, breaks the group. It works even if memory has run out.
void subset_barrier(Communicators &comms, const PeerTable &peers, progress::Engine &engine, std::span<const int> ranks,
                    double time_limit);

}  // namespace cohort::bootstrap
