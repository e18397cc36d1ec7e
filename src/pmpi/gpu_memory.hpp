// Whether the program's buffers may lie on a GPU, and what the drop-in does about that.
//
// Whether a call is passed on must not depend on its pointers, which differ between ranks. So the ranks decide once for
// a communicator, from what they can tell without starting a GPU's driver.
#pragma once

#include <mpi.h>

#include "cohort.h"

namespace cohort::pmpi {

// Collective. Sets the options of the communicator's group, or returns false if its calls must stay with the MPI.
bool provide_for_gpu_memory(MPI_Comm comm, int rank, cohort_options_t &options);

}  // namespace cohort::pmpi
