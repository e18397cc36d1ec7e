#include "group/world.hpp"

#include <atomic>
#include <mutex>

#include "group/create.hpp"
#include "group/registry.hpp"
#include "support/mpi_make.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::group {
namespace {

// Recursive, since a wrapper around MPI_Init or MPI_Finalize may call Cohort.
std::recursive_mutex mutex;
int users = 0;
bool owns_mpi = false;
// A closed world stays until the next is made, so that a handle kept past cohort_finalize gets an error.
std::atomic<Group *> latest_world;

}  // namespace

void initialize(const cohort_options_t *options) {
  if (const char *problem = wrong_mpi()) fail(COHORT_ERR_UNSUPPORTED, problem);
  const std::lock_guard lock(mutex);
  if (mpi_has_ended()) fail(COHORT_ERR_STATE, "MPI has been finalized, and can't be started again");
  int started = 0;
  PMPI_Initialized(&started);
  if (started == 0) {
    // Not the PMPI_ name: a profiler must see MPI start and end.
    int granted = 0;
    mpi::check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted), "MPI_Init_thread");
    owns_mpi = true;
  }
  if (users == 0) delete latest_world.exchange(from_mpi(MPI_COMM_WORLD, options, "world").release());
  ++users;
}

void finalize() {
  const std::lock_guard lock(mutex);
  if (users == 0) fail(COHORT_ERR_STATE, "Cohort is not initialised: each cohort_finalize needs a cohort_init");
  if (users > 1 || mpi_has_ended()) {
    --users;
    return;
  }
  Group &group = *latest_world;
  if (group.engine().has_open_requests()) fail(COHORT_ERR_STATE, "the world has requests pending; wait for them first");
  group.close(
      Error(COHORT_ERR_STATE, "the world ended with cohort_finalize; call cohort_init and cohort_world() again"));
  withdraw(group);
  users = 0;
  if (owns_mpi) mpi::check(MPI_Finalize(), "MPI_Finalize");
}

Group *world() noexcept {
  Group *group = latest_world;
  return group != nullptr && !group->engine().is_closed() ? group : nullptr;
}

bool is_world(const Group *group) noexcept { return group == latest_world; }

}  // namespace cohort::group
