// The calls that make a communicator. Only they and MPI_Init may make a group, which takes collectives and
// communicators of the MPI's: anywhere else those could pair with the program's own, or wait for them.
#pragma once

#include <mpi.h>

namespace cohort::pmpi {

enum class Origin { duplicate, other };

// Collective over `made`, which a blocking call has just made from `parent`, and which may be MPI_COMM_NULL. Decides
// its way, unless that has been done. Returns an MPI error code, after calling the handler.
int adopt(const char *function, MPI_Comm parent, MPI_Comm made, Origin origin) noexcept;

}  // namespace cohort::pmpi
