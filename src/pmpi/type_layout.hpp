// Where the bytes of a derived datatype's element lie, as found from the calls that made the type.
#pragma once

#include <mpi.h>

#include <optional>

#include "layout/layout.hpp"

namespace cohort::pmpi {

int combiner_of(MPI_Datatype handle);
bool is_predefined(int combiner);

// Its items are bytes. None for a distributed array, for a pair with a gap inside, and for more than a few boxes.
std::optional<layout::Layout> layout_of(MPI_Datatype handle);

}  // namespace cohort::pmpi
