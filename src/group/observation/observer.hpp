// COHORT_REPORT and COHORT_TRACE: a runner that times every call. A group without them has no such runner.
#pragma once

#include <memory>
#include <string>

#include "core/runner.hpp"
#include "group/roster.hpp"

namespace cohort::group::observation {

// Collective. Fails on all ranks or on none. Destroying the observer sends its notes to rank 0, and waits for nobody.
std::unique_ptr<core::Runner> make_profiler(core::Runner &next, const Communicators &comms, const PeerTable &peer_table,
                                            const Settings &settings, const std::string &tag);

}  // namespace cohort::group::observation
