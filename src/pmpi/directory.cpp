#include "pmpi/directory.hpp"

#include <mutex>
#include <new>
#include <utility>

#include "pmpi/failure.hpp"
#include "pmpi/job.hpp"

namespace cohort::pmpi::directory {
namespace {

int key = MPI_KEYVAL_INVALID;
std::mutex spares_mutex;
Entry *spares = nullptr;
std::atomic<int> unfinished_duplicates;
thread_local Entry *idup_parent = nullptr;

Entry &take_spare(Way way) {
  const std::lock_guard lock(spares_mutex);
  Entry &entry = spares != nullptr ? *std::exchange(spares, spares->next_spare) : *new Entry();
  entry.handle = MPI_COMM_NULL;
  entry.way = way;
  entry.is_within_world = entry.is_settled = false;
  return entry;
}

void note_finished(Entry &entry) {
  if (std::exchange(entry.may_be_unfinished, false)) --unfinished_duplicates;
}

// The two callbacks must not call MPI, which may hold its lock.
int forget(MPI_Comm /*comm*/, int /*key*/, void *value, void * /*state*/) {
  Entry &entry = *static_cast<Entry *>(value);
  entry.handle = MPI_COMM_NULL;
  entry.communicator.reset();
  note_finished(entry);
  const std::lock_guard lock(spares_mutex);
  entry.next_spare = std::exchange(spares, &entry);
  return MPI_SUCCESS;
}

// Open MPI also calls this in MPI_Comm_create_group, so it can't serve every duplicate.
int copy_for_idup(MPI_Comm /*comm*/, int /*key*/, void * /*state*/, void *value, void *copy, int *is_copied) {
  *is_copied = 0;
  if (value != idup_parent) return MPI_SUCCESS;
  Entry &parent = *std::exchange(idup_parent, nullptr);
  try {
    Entry &entry = take_spare(parent.communicator ? Way::made_by_idup : parent.way);
    entry.inherit_from(parent);
    entry.may_be_unfinished = true;
    ++unfinished_duplicates;
    *static_cast<Entry **>(copy) = &entry;
    *is_copied = 1;
    return MPI_SUCCESS;
  } catch (const std::bad_alloc &) {
    return MPI_ERR_NO_MEM;
  }
}

Entry *attribute_of(MPI_Comm comm) {
  Entry *entry = nullptr;
  int is_known = 0;
  check_mpi(PMPI_Comm_get_attr(comm, key, static_cast<void *>(&entry), &is_known));
  return is_known != 0 ? entry : nullptr;
}

Way way_of_stranger(MPI_Comm comm) {
  int is_inter = 0;
  int size = 0;
  check_mpi(PMPI_Comm_test_inter(comm, &is_inter));
  check_mpi(PMPI_Comm_size(comm, &size));
  if (is_inter != 0) return Way::intercommunicator;
  return size == 1 ? Way::one_rank : job.way != Way::taken ? job.way : Way::unknown_origin;
}

// Stands for all communicators that go this way and have no entry.
Entry &shared_entry(Way way) {
  static constinit std::array entries = []<size_t... ways>(std::index_sequence<ways...>) {
    return std::array<Entry, sizeof...(ways)>{
        Entry{{}, static_cast<Way>(ways), false, false, false, std::nullopt, nullptr}...};
  }
  (std::make_index_sequence<static_cast<size_t>(Way::not_running) + 1>());
  return entries[static_cast<size_t>(way)];
}

Entry &put_in_cache(Entry &entry, MPI_Comm comm) {
  note_finished(entry);
  if (entry.communicator) entry.communicator->set_handle(comm);
  entry.handle = comm;
  cache[hash_of<cache_bits>(comm)].store(&entry, std::memory_order_release);
  return entry;
}

}  // namespace

void Entry::settle(const SharedGroup::Outcome &outcome) {
  way = outcome.way;
  is_settled = true;
  if (outcome.group == nullptr) return;
  communicator.emplace(*outcome.group, job.is_threaded ? 0 : outcome.group->next_context());
  communicator->set_handle(handle);
}

void Entry::inherit_from(Entry &parent) {
  is_within_world = parent.is_within_world;
  if (!parent.communicator || job.is_threaded) return;
  way = Way::taken;
  is_settled = true;
  parent.communicator->shared_group().share();
  communicator.emplace(parent.communicator->shared_group(), parent.communicator->context_for_duplicate());
  communicator->set_handle(handle);
}

void open() { check_mpi(PMPI_Comm_create_keyval(copy_for_idup, forget, &key, nullptr)); }

void close() noexcept {
  for (std::atomic<Entry *> &place : cache) place = nullptr;
  PMPI_Comm_free_keyval(&key);
}

Entry &entry_of(MPI_Comm comm) {
  Entry *entry = attribute_of(comm);
  if (entry == nullptr) {
    entry = &take_spare(way_of_stranger(comm));
    check_mpi(PMPI_Comm_set_attr(comm, key, entry));
  }
  return put_in_cache(*entry, comm);
}

bool is_within_world(MPI_Comm comm) {
  const Entry *entry = attribute_of(comm);
  return entry != nullptr && entry->is_within_world;
}

// It adds no attribute, since the call may come from a delete callback. MPI would then never delete that attribute, and
// the handle's next communicator would find the entry in the cache.
Entry &look_up(MPI_Comm comm) {
  if (job.way == Way::not_running) return shared_entry(Way::not_running);
  if (comm == MPI_COMM_NULL) return shared_entry(Way::invalid);
  if (Entry *entry = cached(comm)) return *entry;
  const Way way = way_of_stranger(comm);
  Entry *entry = way != Way::one_rank ? attribute_of(comm) : nullptr;
  return entry != nullptr ? put_in_cache(*entry, comm) : shared_entry(way);
}

NonblockingDuplication::NonblockingDuplication(MPI_Comm parent) {
  const Way way = look_up(parent).way;
  if (way != Way::one_rank && way != Way::not_running && way != Way::invalid) idup_parent = &entry_of(parent);
}

NonblockingDuplication::~NonblockingDuplication() { idup_parent = nullptr; }

bool may_have_idup_pending() { return unfinished_duplicates != 0; }

}  // namespace cohort::pmpi::directory
