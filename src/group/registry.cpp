#include "group/registry.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "profile/profile.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::group {
namespace {

std::mutex mutex;
std::atomic<bool> finalizing;

// Made by the first enrolment, which may come before this file's initializers have run. Never destroyed: programs end
// MPI from exit handlers.
struct Registry {
  std::vector<Group *> groups;
  Error mpi_ended{COHORT_ERR_STATE, "MPI has been finalized, so the group can only be destroyed"};
};
constinit Registry *registry = nullptr;

// MPI_Finalize deletes the attributes of MPI_COMM_SELF first, while MPI still works.
int on_finalize(MPI_Comm /*comm*/, int /*key*/, void * /*value*/, void * /*state*/) {
  const std::lock_guard lock(mutex);
  finalizing = true;
  std::vector<Group *> &groups = registry->groups;
  // Unfinished work goes first, since another group on its GPU would wait for it.
  std::stable_partition(groups.begin(), groups.end(), [](Group *group) { return !group->engine().has_requests(); });
  for (; !groups.empty(); groups.pop_back()) groups.back()->close(registry->mpi_ended);
  profile::finish_jobs();
  bootstrap::Retirement::finish_all();
  return MPI_SUCCESS;
}

}  // namespace

void enrol(Group &group) {
  const std::lock_guard lock(mutex);
  if (registry == nullptr) {
    auto made = std::make_unique<Registry>();
    int key = MPI_KEYVAL_INVALID;
    mpi::check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr), "MPI_Comm_create_keyval");
    mpi::check(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr), "MPI_Comm_set_attr");
    PMPI_Comm_free_keyval(&key);
    registry = made.release();
  }
  registry->groups.push_back(&group);
}

void withdraw(Group &group) noexcept {
  const std::lock_guard lock(mutex);
  if (registry != nullptr) std::erase(registry->groups, &group);
}

Group *find_oldest(const std::function<bool(const Group &)> &matches) {
  const std::lock_guard lock(mutex);
  if (registry == nullptr) return nullptr;
  for (Group *group : registry->groups) {
    if (matches(*group) && !group->engine().is_broken()) return group;
  }
  return nullptr;
}

bool mpi_has_ended() {
  int finalized = 0;
  PMPI_Finalized(&finalized);
  return finalizing || finalized != 0;
}

}  // namespace cohort::group
