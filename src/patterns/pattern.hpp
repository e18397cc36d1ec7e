// A pattern: what stands behind a cohort_pattern_t.
#pragma once

#include <memory>

#include "exchange/graph.hpp"
#include "group/group.hpp"

struct cohort_pattern : cohort::Handle<cohort::HandleKind::pattern> {
  cohort_pattern(cohort::group::Group &its_group, std::shared_ptr<cohort::exchange::Graph> its_graph)
      : group(&its_group), graph(std::move(its_graph)) {}

  cohort::group::Group *group;  // exists for as long as the graph has an exchanger
  std::shared_ptr<cohort::exchange::Graph> graph;
};
