// Finds the drop-in's state for a communicator. The state hangs on an attribute, which MPI deletes before it reuses the
// handle. A cache without locks stands in front of that.
#pragma once

#include <array>
#include <atomic>
#include <optional>

#include "pmpi/communicator.hpp"
#include "pmpi/handles.hpp"

namespace cohort::pmpi::directory {

// Entries are reused but never freed, so any thread may read the handle of one that it finds in the cache. If that is
// the communicator on which it is making a call, the entry is its own until the call returns.
struct Entry {
  std::atomic<MPI_Comm> handle;
  Way way = Way::undecided;
  bool is_within_world = false;              // all its ranks are known to have the drop-in
  bool is_settled = false;                   // so its way never changes
  bool may_be_unfinished = false;            // MPI_Comm_idup made it, and the program has not used it yet
  std::optional<Communicator> communicator;  // if the way is Way::taken
  Entry *next_spare = nullptr;

  void settle(const SharedGroup::Outcome &outcome);
  // Gives a duplicate its parent's group without a message, if the two may share one.
  void inherit_from(Entry &parent);
};

constexpr int cache_bits = 8;
inline std::array<std::atomic<Entry *>, size_t{1} << cache_bits> cache;

inline Entry *cached(MPI_Comm comm) {
  Entry *entry = cache[hash_of<cache_bits>(comm)].load(std::memory_order_acquire);
  return entry != nullptr && entry->handle.load(std::memory_order_relaxed) == comm ? entry : nullptr;
}

void open();
void close() noexcept;

// Makes the entry if there is none. The directory must be open, and the communicator valid and not being freed.
Entry &entry_of(MPI_Comm comm);

// Changes nothing, so several threads may ask about one communicator.
bool is_within_world(MPI_Comm comm);

// For a collective on any handle, at any time. An entry whose way is not Way::taken may stand for many communicators.
Entry &look_up(MPI_Comm comm);

// While one exists, this thread is in MPI_Comm_idup. The new handle can't be used yet, so the duplicate gets its entry
// from the attribute's copy callback.
class NonblockingDuplication {
 public:
  explicit NonblockingDuplication(MPI_Comm parent);
  NonblockingDuplication(const NonblockingDuplication &) = delete;
  ~NonblockingDuplication();
};

// The drop-in doesn't see requests end, so this holds until each such duplicate has had a collective or been freed.
bool may_have_idup_pending();

}  // namespace cohort::pmpi::directory
