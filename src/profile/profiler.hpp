// COHORT_REPORT and COHORT_TRACE: a runner that times every call. A group without them has no such runner.
#pragma once

#include <memory>
#include <string>

#include "bootstrap/communicators.hpp"
#include "bootstrap/peer_table.hpp"
#include "collectives/runner.hpp"
#include "support/settings.hpp"

namespace cohort::profile {

// Collective. Fails on all ranks or on none. Destroying the profiler starts sending its counters to rank 0, and waits
// for nobody.
std::unique_ptr<collectives::Runner> make_profiler(collectives::Runner &next, bootstrap::Communicators &comms,
                                                   const bootstrap::PeerTable &peer_table, const Settings &settings,
                                                   const std::string &tag);

}  // namespace cohort::profile
