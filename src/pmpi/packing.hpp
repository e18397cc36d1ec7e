// Copies to and from the program's buffers. The MPI makes them all, since it knows which are on a device.
#pragma once

#include <memory>

#include "pmpi/datatypes.hpp"

namespace cohort::pmpi {

// In integers, since `base` may be MPI_BOTTOM.
inline std::byte *displaced(const void *base, MPI_Aint bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte *>(reinterpret_cast<uintptr_t>(base) + static_cast<uintptr_t>(bytes));
}

using OwnedBytes = std::unique_ptr<std::byte[]>;
OwnedBytes allocate_bytes(size_t count, size_t size);

// Of any size. Errors go to `comm`.
void pack(const void *elements, size_t count, const Type &type, std::byte *packed, MPI_Comm comm);
void unpack(const std::byte *packed, void *elements, size_t count, const Type &type, MPI_Comm comm);

// Moves the bytes at `offset` to the buffer's start.
void move_to_start(void *buffer, size_t offset, size_t bytes, MPI_Comm comm);

}  // namespace cohort::pmpi
