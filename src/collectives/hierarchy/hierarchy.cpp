#include "collectives/hierarchy/hierarchy.hpp"

#include <algorithm>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {

progress::Task Hierarchy::run(const Call &call) {
  switch (call.collective) {
    case COHORT_BARRIER:
      return barrier(call);
    case COHORT_BROADCAST:
      return broadcast_in_stages(*this, call);
    case COHORT_REDUCE:
      return reduce_in_stages(*this, call);
    case COHORT_ALLREDUCE:
      return call.count * call.element_size < Segmentation::least_cut && call.reduction.is_direct()
                 ? short_allreduce(call)
                 : reduce_in_stages(*this, call);
    case COHORT_SCAN:
    case COHORT_EXSCAN:
      return scan_in_stages(*this, call);
    case COHORT_ALLGATHER:
    case COHORT_ALLGATHERV:
      return allgather_in_stages(*this, call);
    case COHORT_REDUCE_SCATTER:
    case COHORT_REDUCE_SCATTERV:
      return reduce_scatter_in_stages(*this, call);
    case COHORT_GATHER:
      return gather_in_stages(*this, call);
    case COHORT_SCATTER:
      return scatter_in_stages(*this, call);
    case COHORT_ALLTOALL:
      return alltoall_in_stages(*this, call);
    case COHORT_GATHERV:
    case COHORT_SCATTERV:
    case COHORT_ALLTOALLV:
      break;
  }
  return relay_blocks(*this, call);
}

int Hierarchy::first_wide_rail(int position) const {
  const int servers = std::min(local_->size(), wide_rails());
  return (position * wide_rails() + servers - 1) / servers;
}

Team &Hierarchy::wide_rail(int index) {
  wide_rails_.resize(static_cast<size_t>(wide_rails()));
  std::unique_ptr<Team> &rail = wide_rails_[static_cast<size_t>(index)];
  if (rail != nullptr) return *rail;
  std::vector<int> members(static_cast<size_t>(partition_.parts()));
  for (int part = 0; part < partition_.parts(); ++part) {
    const std::span<const int> node = partition_.members(part);
    const int servers = std::min(static_cast<int>(node.size()), wide_rails());
    members[static_cast<size_t>(part)] = node[static_cast<size_t>(index * servers / wide_rails())];
  }
  rail = whole_->across_nodes(std::move(members), part());
  return *rail;
}

progress::Task Hierarchy::compare(const Call &call) {
  co_await local_->compare(call);
  if (!divides_nodes_) co_return;
  if (leads()) co_await rail_->compare(call);
  co_await local_->compare(call);
}

progress::Task Hierarchy::check_in(const Call &call) { return Parts::signals(call).run(*local_, COHORT_GATHER); }

progress::Task Hierarchy::barrier(const Call &call) {
  const Parts signals = Parts::signals(call);
  co_await check_in(call);
  if (leads()) co_await signals.run(*rail_, COHORT_BARRIER);
  co_await signals.run(*local_, COHORT_BROADCAST);
}

// The steps that the stages would take, without their set-up: a solver makes this call more often than any other.
progress::Task Hierarchy::short_allreduce(const Call &call) {
  Call step = call;
  step.collective = COHORT_REDUCE;
  step.root = 0;
  if (!leads()) {
    step.recv = nullptr;
    step.in_place = 0;
  }
  co_await local_->start(step);

  step.send = leads() ? call.recv : nullptr;
  step.recv = call.recv;
  step.in_place = static_cast<int>(step.send != nullptr);
  if (leads()) {
    step.collective = COHORT_ALLREDUCE;
    co_await rail_->start(step);
  }

  step.collective = COHORT_BROADCAST;
  step.op = 0;
  co_await local_->start(step);
}

}  // namespace cohort::collectives
