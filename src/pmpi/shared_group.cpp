#include "pmpi/shared_group.hpp"

#include <algorithm>
#include <cstdio>
#include <list>
#include <mutex>
#include <new>
#include <utility>

#include "pmpi/failure.hpp"
#include "pmpi/job.hpp"
#include "support/hash.hpp"

namespace cohort::pmpi {

// The process's groups, oldest first. Nothing calls MPI with the lock held, since the MPI's callbacks take it.
class GroupPool {
 public:
  // A list, so that a group keeps its address and moves between lists without allocating.
  using Groups = std::list<SharedGroup>;

  // Never destroyed: programs end MPI from exit handlers.
  static GroupPool &get() {
    static GroupPool &pool = *new GroupPool;
    return pool;
  }

  SharedGroup::Outcome acquire(MPI_Comm comm, const SharedGroup *twin, bool may_have_idup);

  void share(SharedGroup &group) {
    const std::lock_guard lock(mutex_);
    ++group.users_;
  }

  void release(SharedGroup &group) {
    const std::lock_guard lock(mutex_);
    --group.users_;
    group.last_release_ = ++releases_;
  }

  void destroy_all() {
    for (SharedGroup &group : groups_) cohort_group_destroy(&group.handle_);
  }

 private:
  // Each takes two of the MPI's communicators, of which MPICH has 2,046, and some shared memory.
  static constexpr ptrdiff_t most_in_use = 64;
  static constexpr ptrdiff_t most_idle = 8;
  // A rank with many partners drops groups that each of them still keeps. Ranks that only lag never come near this.
  static constexpr int most_retiring = 160;

  struct Poll {
    SharedGroup *group;  // that all ranks offered, held for the caller; or NULL
    uint64_t members;
    bool is_full;  // some rank uses too many groups besides the one that it offered
  };

  template <class Predicate>
  Poll poll(MPI_Comm comm, int rank, int size, Predicate fits);
  void destroy_surplus();
  SharedGroup::Outcome make(MPI_Comm comm, int rank, int size, uint64_t members, bool may_have_idup);

  std::mutex mutex_;
  Groups groups_;
  uint64_t releases_ = 0;
  std::atomic<uint64_t> serials_ = 0;
};

namespace {

void warn_of_failure(MPI_Comm comm) {
  static std::atomic<bool> has_spoken;
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  if (rank == 0 && !has_spoken.exchange(true))
    std::fprintf(stderr, "cohort: a communicator's collectives stay with the MPI: %s\n", last_cause());
}

}  // namespace

// Ranks free their communicators and drop idle groups at different times, so they must agree on what they still have.
// Each offers the newest that fits, so that ranks which once differed, and made another, agree from then on.
template <class Predicate>
GroupPool::Poll GroupPool::poll(MPI_Comm comm, int rank, int size, Predicate fits) {
  SharedGroup *offer = nullptr;
  bool is_full = cohort_drop_in_retiring_groups() >= most_retiring;
  {
    const std::lock_guard lock(mutex_);
    for (SharedGroup &group : groups_) {
      if (fits(group) && !group.is_broken_ && (group.users_ == 0 || !job.is_threaded)) offer = &group;
    }
    const auto is_other = [&](const SharedGroup &group) { return group.users_ != 0 && &group != offer; };
    is_full = is_full || std::ranges::count_if(groups_, is_other) >= most_in_use;
    if (offer != nullptr) ++offer->users_;
  }
  // The MPI could translate the members' ranks without a message, but Open MPI takes quadratic time for that.
  int world_rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
  const uint64_t ticket = offer != nullptr ? offer->ticket_ : 0;
  std::array<uint64_t, 3> sums{digest_of(std::array{rank, world_rank}), ticket, is_full ? 1U : 0U};
  const int code = PMPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_UINT64_T, MPI_SUM, comm);
  const auto [members, tickets, full_ranks] = sums;
  const bool is_unanimous = code == MPI_SUCCESS && tickets == ticket * static_cast<uint64_t>(size);
  if (offer != nullptr && (!is_unanimous || offer->members_ != members || full_ranks != 0))
    release(*std::exchange(offer, nullptr));
  check_mpi(code);
  return {offer, members, full_ranks != 0};
}

SharedGroup::Outcome GroupPool::acquire(MPI_Comm comm, const SharedGroup *twin, bool may_have_idup) {
  int rank = 0;
  int size = 0;
  check_mpi(PMPI_Comm_rank(comm, &rank));
  check_mpi(PMPI_Comm_size(comm, &size));
  // The members are not known until the first poll is over, but a guess usually spares the second.
  Poll found{nullptr, twin != nullptr ? twin->members_ : 0, false};
  if (twin == nullptr)
    found =
        poll(comm, rank, size, [&](const SharedGroup &group) { return group.rank_ == rank && group.size_ == size; });
  if (found.group == nullptr)
    found = poll(comm, rank, size, [&](const SharedGroup &group) { return group.members_ == found.members; });
  destroy_surplus();
  if (found.group != nullptr) return {found.group, Way::taken};
  return found.is_full ? SharedGroup::Outcome{nullptr, Way::too_many_groups}
                       : make(comm, rank, size, found.members, may_have_idup);
}

SharedGroup::Outcome GroupPool::make(MPI_Comm comm, int rank, int size, uint64_t members, bool may_have_idup) {
  Groups room;
  bool lacks_memory = false;
  try {
    room.emplace_back().layouts_.resize(4 * static_cast<size_t>(size));
  } catch (const std::bad_alloc &) {
    lacks_memory = true;
  }
  std::array<uint64_t, 3> sums{rank == 0 ? ++serials_ : 0, may_have_idup ? 1U : 0U, lacks_memory ? 1U : 0U};
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, sums.data(), sums.size(), MPI_UINT64_T, MPI_SUM, comm));
  const auto [serial, ranks_with_idup, ranks_without_memory] = sums;
  if (ranks_with_idup != 0) return {nullptr, Way::beside_idup};
  if (ranks_without_memory != 0) return {nullptr, Way::no_resources};

  SharedGroup &group = room.front();
  group.members_ = members;
  group.ticket_ = mix(members, serial);
  group.rank_ = rank;
  group.size_ = size;
  cohort_options_t options = job.options;
  if (comm == MPI_COMM_WORLD) options.tag = "MPI_COMM_WORLD";
  if (const cohort_result_t result = cohort_drop_in_make_group(comm, &options, &group.handle_)) {
    if (comm != MPI_COMM_WORLD || is_shortage(result)) warn_of_failure(comm);
    return {nullptr, Way::no_resources, result};
  }
  group.users_ = 1;
  const std::lock_guard lock(mutex_);
  groups_.splice(groups_.end(), room);
  return {&group, Way::taken};
}

// Destroying a group waits for nobody.
void GroupPool::destroy_surplus() {
  Groups surplus;
  {
    const std::lock_guard lock(mutex_);
    const auto is_idle = [](const SharedGroup &group) { return group.users_ == 0; };
    const auto age = [&](const SharedGroup &group) { return is_idle(group) ? group.last_release_ : UINT64_MAX; };
    for (ptrdiff_t idle = std::ranges::count_if(groups_, is_idle); idle > most_idle; --idle)
      surplus.splice(surplus.end(), groups_, std::ranges::min_element(groups_, {}, age));
  }
  for (SharedGroup &group : surplus) cohort_group_destroy(&group.handle_);
}

SharedGroup::Outcome SharedGroup::acquire(MPI_Comm comm, const SharedGroup *twin, bool may_have_idup) {
  return GroupPool::get().acquire(comm, twin, may_have_idup);
}

void SharedGroup::share() noexcept { GroupPool::get().share(*this); }

void SharedGroup::release() noexcept { GroupPool::get().release(*this); }

void SharedGroup::destroy_all() noexcept { GroupPool::get().destroy_all(); }

// All sizes of a class go where its smallest goes. The query names an integer type, since Cohort keeps floats from the
// MPI for the sake of promises that a program written for MPI doesn't rely on.
Way SharedGroup::decide(cohort_collective_t collective, size_t bytes) const {
  // MPIs return at once from an empty call, so there are programs in which some ranks skip it.
  const bool is_empty = bytes == 0 && collective != COHORT_BARRIER && traits_of(collective).sizes_are_shared();
  if (is_empty && !job.is_strict) return Way::empty;
  if (job.wants_diagnosis) return Way::taken;
  const size_t count = (std::bit_floor(bytes) + sizeof(int64_t) - 1) / sizeof(int64_t);
  cohort_route_t route = COHORT_ROUTE_INIT;
  check(cohort_query_route(collective, count, COHORT_INT64, COHORT_SUM, COHORT_MEMORY_HOST, handle_, &route));
  return route.mpi_is_faster != 0 ? Way::mpi_is_faster : Way::taken;
}

}  // namespace cohort::pmpi
