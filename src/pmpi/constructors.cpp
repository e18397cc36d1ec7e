#include "pmpi/constructors.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "pmpi/directory.hpp"
#include "pmpi/failure.hpp"
#include "pmpi/job.hpp"
#include "pmpi/loading.hpp"

namespace cohort::pmpi {
namespace {

// Open MPI numbers one new communicator at a time, and serves the oldest parent first. So a group's communicators could
// wait for an MPI_Comm_idup that some of its ranks will start only afterwards.
#ifdef OPEN_MPI
constexpr bool idup_holds_up_others = true;
#else
constexpr bool idup_holds_up_others = false;
#endif

// Processes that were spawned or connected may not have the drop-in. If one rank sees a stranger, all do.
bool has_only_world_ranks(MPI_Comm comm, int size) {
  std::vector<int> ranks(static_cast<size_t>(size));
  std::vector<int> world_ranks(ranks.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  MPI_Group members = MPI_GROUP_NULL;
  MPI_Group world = MPI_GROUP_NULL;
  check_mpi(PMPI_Comm_group(comm, &members));
  check_mpi(PMPI_Comm_group(MPI_COMM_WORLD, &world));
  check_mpi(PMPI_Group_translate_ranks(members, size, ranks.data(), world, world_ranks.data()));
  PMPI_Group_free(&members);
  PMPI_Group_free(&world);
  return std::ranges::find(world_ranks, MPI_UNDEFINED) == world_ranks.end();
}

void decide_way(MPI_Comm parent, MPI_Comm made, Origin origin) {
  int size = 0;
  check_mpi(PMPI_Comm_size(made, &size));
  if (size == 1) return;
  directory::Entry &entry = directory::entry_of(made);
  if (entry.is_settled || entry.way == Way::intercommunicator) return;
  const SharedGroup *twin = nullptr;
  if (origin == Origin::duplicate) {
    directory::Entry &original = directory::look_up(parent);
    entry.inherit_from(original);
    if (original.communicator) twin = &original.communicator->shared_group();
  } else {
    int is_merged = 0;
    check_mpi(PMPI_Comm_test_inter(parent, &is_merged));
    entry.is_within_world = is_merged != 0 ? has_only_world_ranks(made, size) : directory::is_within_world(parent);
  }
  if (entry.is_within_world && !entry.is_settled)
    entry.settle(SharedGroup::acquire(made, twin, idup_holds_up_others && directory::may_have_idup_pending()));
}

template <auto pmpi_function, class... Arguments>
int start_duplicate(const char *function, MPI_Comm parent, Arguments... arguments) {
  try {
    const directory::NonblockingDuplication duplication(parent);
    return next<pmpi_function>(parent, arguments...);
  } catch (...) {
    return hand_to_handler(function, parent, current_failure());
  }
}

}  // namespace

int adopt(const char *function, MPI_Comm parent, MPI_Comm made, Origin origin) noexcept {
  try {
    if (job.way == Way::taken && made != MPI_COMM_NULL) decide_way(parent, made, origin);
    return MPI_SUCCESS;
  } catch (...) {
    return hand_to_handler(function, parent, current_failure());
  }
}

}  // namespace cohort::pmpi

using namespace cohort::pmpi;

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define COHORT_LIST(...) __VA_ARGS__ __VA_OPT__(, )
#define COHORT_CONSTRUCTOR(name, origin, parameters, arguments)                         \
  COHORT_CHAIN(name)                                                                    \
  COHORT_ENTRY int MPI_##name(MPI_Comm parent, COHORT_LIST parameters MPI_Comm *made) { \
    const int code = next<PMPI_##name>(parent, COHORT_LIST arguments made);             \
    return code == MPI_SUCCESS ? adopt(__func__, parent, *made, Origin::origin) : code; \
  }

COHORT_CONSTRUCTOR(Comm_dup, duplicate, (), ())
COHORT_CONSTRUCTOR(Comm_dup_with_info, duplicate, (MPI_Info info), (info))
COHORT_CONSTRUCTOR(Comm_create, other, (MPI_Group group), (group))
COHORT_CONSTRUCTOR(Comm_create_group, other, (MPI_Group group, int tag), (group, tag))
COHORT_CONSTRUCTOR(Comm_split, other, (int color, int key), (color, key))
COHORT_CONSTRUCTOR(Comm_split_type, other, (int type, int key, MPI_Info info), (type, key, info))
COHORT_CONSTRUCTOR(Intercomm_merge, other, (int high), (high))
COHORT_CONSTRUCTOR(Cart_create, other, (int axes, const int sizes[], const int periods[], int reorder),
                   (axes, sizes, periods, reorder))
COHORT_CONSTRUCTOR(Cart_sub, other, (const int remaining[]), (remaining))
COHORT_CONSTRUCTOR(Graph_create, other, (int nodes, const int index[], const int edges[], int reorder),
                   (nodes, index, edges, reorder))
COHORT_CONSTRUCTOR(Dist_graph_create, other,
                   (int count, const int nodes[], const int degrees[], const int targets[], const int weights[],
                    MPI_Info info, int reorder),
                   (count, nodes, degrees, targets, weights, info, reorder))
COHORT_CONSTRUCTOR(Dist_graph_create_adjacent, other,
                   (int inputs, const int sources[], const int source_weights[], int outputs, const int targets[],
                    const int target_weights[], MPI_Info info, int reorder),
                   (inputs, sources, source_weights, outputs, targets, target_weights, info, reorder))

COHORT_CHAIN(Comm_idup)
COHORT_ENTRY int MPI_Comm_idup(MPI_Comm parent, MPI_Comm *made, MPI_Request *request) {
  return start_duplicate<PMPI_Comm_idup>(__func__, parent, made, request);
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
COHORT_CHAIN(Comm_idup_with_info)
COHORT_ENTRY int MPI_Comm_idup_with_info(MPI_Comm parent, MPI_Info info, MPI_Comm *made, MPI_Request *request) {
  return start_duplicate<PMPI_Comm_idup_with_info>(__func__, parent, info, made, request);
}
#endif
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
