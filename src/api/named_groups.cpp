// The entry points that reach a group through its ranks and tag, or through an id.
#include <algorithm>

#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "group/join.hpp"
#include "group/registry.hpp"
#include "group/world.hpp"

namespace {

using namespace cohort;

group::Group &live_world() {
  if (group::world() == nullptr) fail(COHORT_ERR_STATE, "Cohort is not initialised; call cohort_init first");
  return group::usable(group::world());
}

}  // namespace

cohort_result_t cohort_group_find(const int *world_ranks, int size, const char *tag, cohort_group_t *group) {
  return guarded(__func__, [&] {
    cohort_group_t &handle = required(group, "group");
    handle = nullptr;
    if (size < 1) fail(COHORT_ERR_ARGUMENT, "size is ", size, ", but a group has at least one rank");
    required(world_ranks, "world_ranks");
    std::vector<int> ranks(world_ranks, world_ranks + size);
    std::ranges::sort(ranks);
    if (ranks[0] < 0) fail(COHORT_ERR_ARGUMENT, "world_ranks holds ", ranks[0], ", which is no rank");
    if (const auto twice = std::ranges::adjacent_find(ranks); twice != ranks.end()) {
      fail(COHORT_ERR_ARGUMENT, "rank ", *twice, " is listed twice");
    }

    const std::string_view label = tag != nullptr ? tag : "";
    const auto has_only_those = [&](const group::Group &other) {
      for (int rank = 0; rank < other.size(); ++rank) {
        if (!std::ranges::binary_search(ranks, other.peer_table().world_rank_of(rank))) return false;
      }
      return true;
    };
    handle = group::find_oldest([&](const group::Group &other) {
      return other.size() == size && (label.empty() || other.tag() == label) && has_only_those(other);
    });
    if (handle == nullptr) {
      fail(COHORT_ERR_NOT_FOUND, "this process is in no group of exactly world ", rank_list(ranks),
           label.empty() ? "" : concat(" with the tag ", in_quotes(label)), "; make one with cohort_group_create");
    }
  });
}

cohort_result_t cohort_unique_id(cohort_unique_id_t *id) {
  return guarded(__func__, [&] {
    cohort_unique_id_t &result = required(id, "id");
    result = group::make_unique_id(live_world());
  });
}

cohort_result_t cohort_group_join(const cohort_unique_id_t *id, int size, int rank, const cohort_options_t *options,
                                  cohort_group_t *group) {
  return guarded(__func__, [&] {
    cohort_group_t &handle = required(group, "group");
    handle = nullptr;
    group::Group &world = live_world();
    world.engine().move_to_this_thread();
    if (size < 1 || size > world.size()) {
      fail(COHORT_ERR_ARGUMENT, "size is ", size, "; it must be from 1 to the world's size, ", world.size());
    }
    api::require_rank(rank, size, "rank");
    api::Timer timer("group_join", &world);
    handle = group::join(world, required(id, "id"), size, rank, options).release();
    timer.stop();
  });
}
