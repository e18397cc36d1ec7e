// Copies to and from the program's buffers. The MPI makes the small and the irregular ones, and all in a process that
// may use a GPU, since only the MPI knows which buffers are on a device.
#pragma once

#include <memory>

#include "layout/cursor.hpp"
#include "pmpi/datatypes.hpp"

namespace cohort::pmpi {

using layout::displaced;

using OwnedBytes = std::unique_ptr<std::byte[]>;
OwnedBytes allocate_bytes(size_t count, size_t size);

// Of any size. Errors go to `comm`.
void pack(const void *elements, size_t count, const Type &type, std::byte *packed, MPI_Comm comm);
void unpack(const std::byte *packed, void *elements, size_t count, const Type &type, MPI_Comm comm);

// The layout of one element, if it has one and all buffers are in host memory. Otherwise NULL.
const layout::Layout *host_layout_of(const Type &type, MPI_Comm comm);

}  // namespace cohort::pmpi
