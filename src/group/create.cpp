#include "group/create.hpp"

#include <algorithm>
#include <bitset>

#include "bootstrap/agree.hpp"
#include "bootstrap/subset_barrier.hpp"
#include "group/registry.hpp"
#include "profile/profile.hpp"
#include "support/sized.hpp"
#include "transports/mpi/calls.hpp"

namespace cohort::group {
namespace {

// The options are checked only once the new group has communicators, so that a rank with bad ones can tell the others.
// `members` are ranks of the parent.
std::unique_ptr<Group> form(bootstrap::Communicators comms, const Group *parent, std::span<const int> members,
                            const cohort_options_t *options, const char *default_tag = "",
                            SettingsSource read_settings = nullptr) {
  std::unique_ptr<Group> group;
  bootstrap::Attempt attempt;
  attempt.run([&] {
    Settings settings = parent != nullptr ? parent->settings() : read_settings(comms.rank() == 0);
    const cohort_options_t known = checked_options(options);
    apply_options(known, settings);
    const char *inherited_tag = parent != nullptr ? parent->tag().c_str() : default_tag;
    group = std::make_unique<Group>(comms, std::move(settings), known.tag != nullptr ? known.tag : inherited_tag);
  });
  const auto lineage = parent != nullptr ? bootstrap::Parent{&parent->peer_table(), members} : bootstrap::Parent{};
  bootstrap::Census census = bootstrap::take_census(group != nullptr ? group->communicators() : comms,
                                                    group != nullptr ? &group->settings() : nullptr, lineage, attempt);
  group->set_up(std::move(census));
  if (group->settings().report || !group->settings().trace.empty()) {
    group->set_account(profile::open_account(
        {group->communicators(), group->communicators().own(), group->peer_table(), group->settings(), group->tag(),
         parent != nullptr ? parent->account() : nullptr, parent != nullptr && parent->tag() == group->tag()}));
  }
  return group;
}

// Allocates nothing: a rank that failed here alone would leave the others waiting.
void check_members(std::span<const int> ranks, int parent_size) {
  for (const int rank : ranks) {
    if (rank < 0 || rank >= parent_size) {
      fail(COHORT_ERR_ARGUMENT, "rank ", rank, " is outside the parent, whose ranks are 0 to ", parent_size - 1);
    }
  }
  constexpr size_t window = 32768;
  for (size_t first = 0; first < static_cast<size_t>(parent_size); first += window) {
    std::bitset<window> listed;
    for (const int rank : ranks) {
      const size_t place = static_cast<size_t>(rank) - first;
      if (place >= window) continue;
      if (listed[place]) fail(COHORT_ERR_ARGUMENT, "rank ", rank, " is listed twice");
      listed[place] = true;
    }
  }
}

// How long the ranks of a new group may wait for each other: its own timeout, which is negative for none.
double time_limit(const Group &parent, const cohort_options_t *options) {
  const bool is_given = options != nullptr && has_valid_size(*options) && options->timeout_seconds != 0;
  const double seconds = is_given ? options->timeout_seconds : parent.settings().timeout_seconds;
  return seconds > 0 ? seconds : -1;
}

struct Wish {
  int color, key;
};

// Puts those of this color in the order of their keys, and then of their ranks. `members` has room for all.
void select_members(std::span<const Wish> wishes, int color, std::vector<int> &members) {
  for (size_t rank = 0; rank < wishes.size(); ++rank) {
    if (wishes[rank].color == color) members.push_back(static_cast<int>(rank));
  }
  std::ranges::sort(members, {}, [&](int rank) { return std::pair(wishes[static_cast<size_t>(rank)].key, rank); });
}

// `choose_color` may throw. MPI_Comm_split would do, but takes Open MPI four times as long as MPI_Comm_create_group,
// and would leave the members' ranks in the parent to be gathered once more.
template <class Chooser>
std::unique_ptr<Group> split_by(Group &parent, int key, const cohort_options_t *options, Chooser choose_color) {
  parent.barrier(time_limit(parent, options));
  int color = COHORT_NO_COLOR;
  std::vector<Wish> wishes;
  std::vector<int> members;
  bootstrap::agree(parent.communicators(), [&] {
    color = choose_color();
    wishes.assign(static_cast<size_t>(parent.size()), {color, key});
    members.reserve(wishes.size());
  });
  parent.communicators().allgather(wishes.data(), sizeof(Wish)).wait();
  if (color == COHORT_NO_COLOR) return nullptr;
  select_members(wishes, color, members);
  return form(parent.communicators().subset(members), &parent, members, options);
}

}  // namespace

std::unique_ptr<Group> from_mpi(MPI_Comm comm, const cohort_options_t *options, const char *default_tag,
                                SettingsSource read_settings) {
  int started = 0;
  PMPI_Initialized(&started);
  if (started == 0) fail(COHORT_ERR_STATE, "MPI has not been started; call MPI_Init or cohort_init first");
  if (mpi_has_ended()) fail(COHORT_ERR_STATE, "MPI has been finalized");
  if (comm == MPI_COMM_NULL) fail(COHORT_ERR_ARGUMENT, "the communicator is MPI_COMM_NULL");
  int is_inter = 0;
  mpi::check(PMPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) fail(COHORT_ERR_ARGUMENT, "this is an intercommunicator; join its sides with MPI_Intercomm_merge");
  return form(bootstrap::Communicators::copy_of(comm), nullptr, {}, options, default_tag, read_settings);
}

std::unique_ptr<Group> create(Group &parent, std::span<const int> ranks, const cohort_options_t *options) {
  check_members(ranks, parent.size());
  if (std::ranges::find(ranks, parent.rank()) == ranks.end()) return nullptr;
  bootstrap::subset_barrier(parent.communicators(), parent.peer_table(), parent.engine(), ranks,
                            time_limit(parent, options));
  return form(parent.communicators().subset(ranks), &parent, ranks, options);
}

std::unique_ptr<Group> split(Group &parent, int color, int key, const cohort_options_t *options) {
  return split_by(parent, key, options, [&] {
    if (color < 0 && color != COHORT_NO_COLOR) {
      fail(COHORT_ERR_ARGUMENT, "color is ", color, "; it must be at least 0, or COHORT_NO_COLOR");
    }
    return color;
  });
}

std::unique_ptr<Group> split_level(Group &parent, int level, const cohort_options_t *options) {
  return split_by(parent, parent.rank(), options, [&] {
    if (level < COHORT_LEVEL_NODE || level > COHORT_LEVEL_L3) {
      fail(COHORT_ERR_ARGUMENT, "level is ", level,
           "; use COHORT_LEVEL_NODE, COHORT_LEVEL_PACKAGE, COHORT_LEVEL_NUMA or COHORT_LEVEL_L3");
    }
    return bootstrap::first_neighbour(parent.peer_table(), parent.rank(), static_cast<cohort_level_t>(level));
  });
}

MPI_Comm to_mpi(Group &group, const char *objection) {
  group.barrier();
  bootstrap::agree(group.communicators(), [&] {
    if (objection != nullptr) fail(COHORT_ERR_ARGUMENT, objection);
  });
  MPI_Comm comm = MPI_COMM_NULL;
  mpi::check(PMPI_Comm_dup(group.communicators().own(), &comm), "MPI_Comm_dup");
  PMPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
  return comm;
}

}  // namespace cohort::group
