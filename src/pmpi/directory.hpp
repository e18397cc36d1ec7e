// Finds the drop-in's state for a communicator. The state hangs on an attribute, which MPI deletes before it reuses the
// handle. A cache without locks stands in front of that.
#pragma once

#include <atomic>
#include <optional>

#include "pmpi/communicator.hpp"
#include "pmpi/handles.hpp"

namespace cohort::pmpi {
namespace directory {

// Entries are reused but never freed, so any thread may read the handle of one that it finds in the cache. If that is
// the communicator on which it is making a call, the entry is its own until the call returns.
struct Entry {
  std::atomic<MPI_Comm> handle;
  Entry *next_spare = nullptr;
  Entry *made_before = nullptr;
  std::optional<Communicator> communicator;  // none if all calls are passed on
};

constexpr int cache_bits = 8;
inline std::array<std::atomic<Entry *>, size_t{1} << cache_bits> cache;

inline Entry *cached(MPI_Comm comm) {
  Entry *entry = cache[hash_of<cache_bits>(comm)].load(std::memory_order_acquire);
  return entry != nullptr && entry->handle.load(std::memory_order_relaxed) == comm ? entry : nullptr;
}

Communicator *look_up(MPI_Comm comm);

}  // namespace directory

// NULL where all calls are passed on: for one rank, for an intercommunicator, and once MPI has begun to end.
inline Communicator *find(MPI_Comm comm) {
  directory::Entry *entry = directory::cached(comm);
  if (entry == nullptr) return directory::look_up(comm);
  return entry->communicator ? &*entry->communicator : nullptr;
}

// Where the cache says that `find` would give NULL.
inline bool is_known_to_pass_on(MPI_Comm comm) {
  const directory::Entry *entry = directory::cached(comm);
  return entry != nullptr && !entry->communicator;
}

// For a program that ends MPI past the drop-in's MPI_Finalize. Call it after making a group.
void close_directory_with_mpi();

}  // namespace cohort::pmpi
