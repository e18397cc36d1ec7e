// Whether the program's buffers may lie on a GPU, and what the drop-in does about that.
//
// Whether a call is passed on must not depend on its pointers, which differ between ranks. So the ranks decide once, in
// MPI_Init, from what they can tell without starting a GPU's driver.
#pragma once

#include "cohort.h"

namespace cohort::pmpi {

// The job goes by the last of these that any of its ranks has.
enum Buffers : int { on_host, located_by_cohort, maybe_cuda, maybe_foreign, beyond_the_module };

Buffers own_buffers();

// Sets the options of the job's groups. Returns false if all calls must stay with the MPI, and then the speaker says
// why.
bool provide_for_buffers(Buffers buffers, bool speaker, cohort_options_t &options);

}  // namespace cohort::pmpi
