// Finds out in MPI_Init whether every rank has the drop-in.
#pragma once

namespace cohort::pmpi {

// Returns once all of the world's ranks have called it, and otherwise ends the job with a message. `timeout_seconds`
// is COHORT_TIMEOUT, or 0.
void greet_all_ranks(double timeout_seconds);

}  // namespace cohort::pmpi
