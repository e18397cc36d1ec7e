#include "pmpi/directory.hpp"

#include <mutex>
#include <utility>

#include "pmpi/arithmetic.hpp"
#include "pmpi/interception.hpp"

namespace cohort::pmpi {
namespace {

using directory::Entry;

std::atomic<bool> is_closed;
std::mutex spares_mutex;
Entry *spares = nullptr;
Entry *newest = nullptr;

Entry &take_spare() {
  const std::lock_guard lock(spares_mutex);
  return spares != nullptr ? *std::exchange(spares, spares->next_spare)
                           : *(newest = new Entry{MPI_COMM_NULL, nullptr, newest, {}});
}

int forget(MPI_Comm /*comm*/, int /*key*/, void *value, void * /*state*/) {
  Entry &entry = *static_cast<Entry *>(value);
  entry.handle = MPI_COMM_NULL;
  entry.communicator.reset();
  const std::lock_guard lock(spares_mutex);
  entry.next_spare = std::exchange(spares, &entry);
  return MPI_SUCCESS;
}

// The tables need a running MPI, and every call that reads them has come through here.
int start() {
  learn_predefined_types();
  learn_operators();
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr));
  return key;
}

// For a communicator of one rank, an entry only shortens the way to the MPI. Sampling finds those that are used often.
bool is_worth_an_entry() {
  constexpr unsigned one_in = 64;
  static thread_local unsigned calls = 0;
  return ++calls % one_in == 0;
}

Entry &enter(MPI_Comm comm, int size, int key) {
  int is_inter = 0;
  check_mpi(PMPI_Comm_test_inter(comm, &is_inter));
  Entry &entry = take_spare();
  if (is_inter == 0 && size > 1) entry.communicator.emplace(comm);
  check_mpi(PMPI_Comm_set_attr(comm, key, &entry));
  entry.handle = comm;
  return entry;
}

// The library closes the groups from within MPI_Finalize, among the program's own callbacks, which may call
// collectives. Their order can differ between ranks, so all of those calls must go to the MPI.
int close(MPI_Comm /*comm*/ = MPI_COMM_SELF, int /*key*/ = 0, void * /*value*/ = nullptr, void * /*state*/ = nullptr) {
  is_closed = true;
  for (std::atomic<Entry *> &place : directory::cache) place = nullptr;
  return MPI_SUCCESS;
}

}  // namespace

Communicator *directory::look_up(MPI_Comm comm) {
  if (comm == MPI_COMM_NULL || is_closed.load(std::memory_order_relaxed)) return nullptr;
  int size = 0;
  check_mpi(PMPI_Comm_size(comm, &size));
  if (size == 1 && !is_worth_an_entry()) return nullptr;

  static const int key = start();
  Entry *entry = nullptr;
  int is_known = 0;
  check_mpi(PMPI_Comm_get_attr(comm, key, static_cast<void *>(&entry), &is_known));
  if (is_known == 0) entry = &enter(comm, size, key);
  cache[hash_of<cache_bits>(comm)].store(entry, std::memory_order_release);
  return entry->communicator ? &*entry->communicator : nullptr;
}

// MPI_Finalize deletes this attribute before the library's, which is older.
void close_directory_with_mpi() {
  static std::atomic<bool> is_arranged;
  if (is_arranged.exchange(true)) return;
  int key = MPI_KEYVAL_INVALID;
  check_mpi(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close, &key, nullptr));
  check_mpi(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  PMPI_Comm_free_keyval(&key);
}

}  // namespace cohort::pmpi

COHORT_ENTRY int MPI_Finalize() {
  cohort::pmpi::close();
  // Before any of the program's callbacks, which may wait for other ranks.
  for (auto *entry = cohort::pmpi::newest; entry != nullptr; entry = entry->made_before) entry->communicator.reset();
  return PMPI_Finalize();
}
