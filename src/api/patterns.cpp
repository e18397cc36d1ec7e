// The entry points that make and destroy patterns, and cohort_decompose.
#include "api/arguments.hpp"
#include "api/timer.hpp"
#include "patterns/decomposition.hpp"
#include "patterns/pattern.hpp"
#include "patterns/sources.hpp"

namespace {

using namespace cohort;
using patterns::SetUp;
using progress::PatternSource;

// `make_graph` checks its arguments through the SetUp, so that a bad one on any rank fails the call on all.
template <class MakeGraph>
cohort_result_t create(const char *function, PatternSource source, cohort_group_t handle, cohort_pattern_t *pattern,
                       MakeGraph make_graph) {
  if (pattern != nullptr) *pattern = nullptr;
  return guarded(function, [&] {
    group::Group &group = group::usable(handle);
    api::Timer timer(function, &group, api::Synchronizing());
    SetUp set_up(group, source);
    std::unique_ptr<cohort_pattern> made;
    set_up.attempt([&] {
      required(pattern, "pattern");
      made = std::make_unique<cohort_pattern>(group, nullptr);
    });
    try {
      std::shared_ptr<exchange::Graph> graph = make_graph(set_up);
      made->graph = std::move(graph);
    } catch (...) {
      set_up.rethrow();
    }
    *pattern = made.release();
    timer.stop();
  });
}

const patterns::Decomposition &decomposition_of(const patterns::BlockGrid &request, group::Group &group) {
  struct Kept {
    patterns::BlockGrid request;
    patterns::Decomposition result;
  };
  const Kept *kept = std::any_cast<Kept>(&group.decomposition());
  if (kept != nullptr && (request == kept->request || request == kept->result.grid)) return kept->result;
  std::vector<uint64_t> nodes;
  nodes.reserve(group.peer_table().size());
  for (int rank = 0; rank < group.size(); ++rank) nodes.push_back(group.peer_table().node_of(rank));
  return group.decomposition().emplace<Kept>(Kept{request, patterns::decompose(request, nodes)}).result;
}

}  // namespace

cohort_result_t cohort_decompose(int axes, const size_t *shape, int *parts, int rank, cohort_group_t group,
                                 cohort_box_t *box) {
  return guarded(__func__, [&] {
    const int size = group::existing(group).size();
    required(box, "box");
    api::require_rank(rank, size, "rank");
    const patterns::Decomposition &decomposition =
        decomposition_of(patterns::BlockGrid::checked(axes, shape, parts, size), *group);
    *box = decomposition.box_of(rank, axes);
    std::copy_n(decomposition.grid.parts.begin(), axes, parts);
  });
}

cohort_result_t cohort_pattern_from_boxes(int axes, const cohort_box_t *has, size_t has_count,
                                          const cohort_box_t *wants, size_t wants_count, const size_t *periods,
                                          unsigned flags, cohort_group_t group, cohort_pattern_t *pattern) {
  return create(__func__, PatternSource::boxes, group, pattern, [&](SetUp &set_up) {
    return patterns::from_boxes(set_up, {axes, periods, flags}, {has, has_count}, {wants, wants_count});
  });
}

cohort_result_t cohort_pattern_from_halo(int axes, const cohort_box_t *own, const size_t *before, const size_t *after,
                                         const size_t *periods, unsigned flags, cohort_group_t group,
                                         cohort_pattern_t *pattern) {
  return create(__func__, PatternSource::halo, group, pattern, [&](SetUp &set_up) {
    return patterns::from_halo(set_up, {axes, periods, flags}, own, before, after);
  });
}

cohort_result_t cohort_pattern_from_ids(const int64_t *has, size_t has_count, const int64_t *wants, size_t wants_count,
                                        unsigned flags, cohort_group_t group, cohort_pattern_t *pattern) {
  return create(__func__, PatternSource::ids, group, pattern, [&](SetUp &set_up) {
    return patterns::from_ids(set_up, {has, has_count}, {wants, wants_count}, flags);
  });
}

cohort_result_t cohort_pattern_from_ranks(const int *to, const size_t *lengths, size_t run_count, cohort_group_t group,
                                          size_t *arriving, cohort_pattern_t *pattern) {
  if (arriving != nullptr) *arriving = 0;
  return create(__func__, PatternSource::ranks, group, pattern, [&](SetUp &set_up) {
    return patterns::from_ranks(set_up, {to, run_count}, lengths, arriving);
  });
}

cohort_result_t cohort_pattern_destroy(cohort_pattern_t *pattern) {
  return guarded(__func__, [&] {
    cohort_pattern::refuse_if_stale(required(pattern, "pattern"));
    delete std::exchange(*pattern, nullptr);
  });
}
