// The entry points of the life cycle and of groups.
#include <algorithm>
#include <array>

#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "cohort_mpi.h"
#include "group/create.hpp"
#include "group/world.hpp"
#include "support/mpi_make.hpp"

namespace {

using namespace cohort;

bool is_live(cohort_group_t group) { return group != nullptr && group::Group::is_live(group); }

// The result is NULL unless `make` succeeds. `work` is as for a Timer.
template <class Maker, class... Work>
cohort_result_t make_group(const char *function, cohort_group_t parent, cohort_group_t *result, Maker make,
                           Work... work) {
  return guarded(function, [&] {
    cohort_group_t &handle = required(result, "group");
    handle = nullptr;
    group::Group::refuse_if_stale(parent);
    api::Timer timer(function, parent, work...);
    handle = make().release();
    timer.stop();
  });
}

}  // namespace

cohort_result_t cohort_init(const cohort_options_t *options) {
  return guarded(__func__, [&] { group::initialize(options); });
}

cohort_result_t cohort_finalize() { return guarded(__func__, group::finalize); }

int cohort_is_initialized() { return static_cast<int>(group::world() != nullptr); }

cohort_group_t cohort_world() { return group::world(); }

int cohort_rank(cohort_group_t group) { return is_live(group) ? group->rank() : -1; }

int cohort_size(cohort_group_t group) { return is_live(group) ? group->size() : -1; }

cohort_result_t cohort_group_from_mpi(MPI_Comm comm, const cohort_options_t *options, cohort_group_t *group) {
  return make_group(__func__, nullptr, group, [&] {
    if (const char *problem = wrong_mpi()) fail(COHORT_ERR_UNSUPPORTED, problem);
    return group::from_mpi(comm, options, "");
  });
}

cohort_result_t cohort_group_to_mpi(cohort_group_t group, MPI_Comm *comm) {
  return guarded(__func__, [&] {
    if (const char *problem = wrong_mpi()) fail(COHORT_ERR_UNSUPPORTED, problem);
    if (comm != nullptr) *comm = MPI_COMM_NULL;
    api::Timer timer("group_to_mpi", &group::usable(group), api::Synchronizing());
    MPI_Comm made = group::to_mpi(*group, comm == nullptr ? "comm is NULL" : nullptr);
    required(comm, "comm") = made;
    timer.stop();
  });
}

cohort_result_t cohort_group_create(cohort_group_t parent, const int *ranks, int size, const cohort_options_t *options,
                                    cohort_group_t *group) {
  return make_group(__func__, parent, group, [&] {
    group::Group &whole = group::usable(parent);
    if (size < 0) fail(COHORT_ERR_ARGUMENT, "size is ", size);
    if (size > 0) required(ranks, "ranks");
    whole.engine().move_to_this_thread();
    return group::create(whole, {ranks, static_cast<size_t>(size)}, options);
  });
}

cohort_result_t cohort_group_split(cohort_group_t parent, int color, int key, const cohort_options_t *options,
                                   cohort_group_t *group) {
  return make_group(
      __func__, parent, group, [&] { return group::split(group::usable(parent), color, key, options); },
      api::Synchronizing());
}

cohort_result_t cohort_group_split_level(cohort_group_t parent, cohort_level_t level, const cohort_options_t *options,
                                         cohort_group_t *group) {
  return make_group(
      __func__, parent, group, [&] { return group::split_level(group::usable(parent), enum_value(level), options); },
      api::Synchronizing());
}

cohort_result_t cohort_group_translate(cohort_group_t from, int rank, cohort_group_t to, int *translated) {
  return guarded(__func__, [&] {
    const group::Group &source = group::existing(from);
    const bootstrap::PeerTable &others = group::existing(to).peer_table();
    int &result = required(translated, "translated");
    if (rank == COHORT_NO_RANK) {
      result = rank;
      return;
    }
    api::require_rank(rank, source.size(), "rank");
    const int world_rank = source.peer_table().world_rank_of(rank);
    const uint64_t process = source.peer_table().process_of(rank);
    result = COHORT_NO_RANK;
    for (int other = 0; other < to->size() && result == COHORT_NO_RANK; ++other) {
      if (others.world_rank_of(other) == world_rank && others.process_of(other) == process) result = other;
    }
  });
}

cohort_result_t cohort_group_abort(cohort_group_t group) {
  return guarded(__func__, [&] {
    progress::Engine &engine = group::existing(group).engine();
    if (engine.is_closed()) engine.require_unbroken();
    // Or else the waits of the thread that used it last would go on reading its watchdog's messages.
    if (!engine.has_requests()) engine.move_to_this_thread();
    engine.break_with(
        Error(COHORT_ERR_ABORTED, concat(bootstrap::with_hosts(group->peer_table(), std::array{group->rank()}),
                                         " aborted group ", engine.label())));
  });
}

cohort_result_t cohort_group_print_calls(cohort_group_t group) {
  return guarded(__func__, [&] { group::existing(group).engine().print_history(); });
}

cohort_result_t cohort_group_set_stream(cohort_group_t group, void *stream) {
  return guarded(__func__, [&] { group::usable(group).set_stream(stream); });
}

cohort_result_t cohort_group_destroy(cohort_group_t *group) {
  return guarded(__func__, [&] {
    cohort_group_t &handle = required(group, "group");
    if (handle == nullptr) return;
    group::Group::refuse_if_stale(handle);
    if (group::is_world(handle)) fail(COHORT_ERR_ARGUMENT, "the world is borrowed; it ends with cohort_finalize");
    if (handle->engine().has_open_requests()) {
      fail(COHORT_ERR_STATE, "group ", handle->engine().label(), " has requests pending; wait for them first");
    }
    delete std::exchange(handle, nullptr);
  });
}
