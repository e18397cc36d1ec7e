// A rank's events in Chrome's trace format.
#pragma once

#include <functional>

#include "profile/account.hpp"

namespace cohort::profile {

// A rank, as the trace shows it.
struct TracedRank {
  std::string_view host;
  uint64_t process;  // as in the peer table
  int64_t origin;    // on its own clock, of the trace's time
};

// Gives `write` an account's track, some whole entries at a time. Each entry begins with a comma.
void write_track(Account &account, const TracedRank &rank, const std::function<void(std::string_view)> &write);

}  // namespace cohort::profile
