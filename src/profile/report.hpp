// The text of COHORT_REPORT.
#pragma once

#include "bootstrap/peer_table.hpp"
#include "profile/counters.hpp"

namespace cohort::profile {

// Laid out as MPI_DOUBLE_INT, for MPI_MINLOC.
struct RankSeconds {
  double seconds = 0;
  int rank = 0;
};

// What the ranks reduce to a minimum.
struct Extremes {
  std::array<RankSeconds, row_count> negated_rows;
  std::array<RankSeconds, Totals::window_count> windows;
};
Extremes extremes_of(const Totals &totals, int rank);

// Over all ranks.
struct Summary {
  Totals sums;
  Extremes extremes;
};

// Whole lines, or nothing for a group that ran no collective. `own` is any one rank's counters.
std::string report_on(const std::string &tag, const bootstrap::PeerTable &peer_table, double seconds,
                      const Summary &summary, const Counters &own);

}  // namespace cohort::profile
