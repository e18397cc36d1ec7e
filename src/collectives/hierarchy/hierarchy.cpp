#include "collectives/hierarchy/hierarchy.hpp"

#include <algorithm>

#include "collectives/hierarchy/stages.hpp"

namespace cohort::collectives {
namespace {

// A solver makes this call more often than any other. It takes the steps that the stages would, without their set-up.
bool is_short_allreduce(const Call &call) {
  return call.collective == COHORT_ALLREDUCE && call.count * call.element_size < Segmentation::least_cut &&
         call.reduction.is_direct();
}

}  // namespace

progress::Task Hierarchy::run(const Call &call) {
  switch (call.collective) {
    case COHORT_BARRIER:
      return barrier(call);
    case COHORT_BROADCAST:
      return broadcast_in_stages(*this, call);
    case COHORT_REDUCE:
      return reduce_in_stages(*this, call);
    case COHORT_ALLREDUCE:
      return is_short_allreduce(call) ? finish_steps(call, {}, up) : reduce_in_stages(*this, call);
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

int Hierarchy::server_of_wide_rail(int part, int index) const {
  return index * std::min(static_cast<int>(partition_.members(part).size()), wide_rails()) / wide_rails();
}

Team &Hierarchy::wide_rail(int index) {
  wide_rails_.resize(static_cast<size_t>(wide_rails()));
  std::unique_ptr<Team> &rail = wide_rails_[static_cast<size_t>(index)];
  if (rail != nullptr) return *rail;
  std::vector<int> members(static_cast<size_t>(partition_.parts()));
  for (int part = 0; part < partition_.parts(); ++part) {
    members[static_cast<size_t>(part)] =
        partition_.members(part)[static_cast<size_t>(server_of_wide_rail(part, index))];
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

progress::Task Hierarchy::check_in(const Call &call) {
  return Parts::signals(call).run(*local_, COHORT_GATHER, nullptr, nullptr, 0, leader_);
}

progress::Task Hierarchy::barrier(const Call &call) {
  const Parts signals = Parts::signals(call);
  co_await check_in(call);
  if (leads()) co_await signals.run(leaders(), COHORT_BARRIER);
  co_await signals.run(*local_, COHORT_BROADCAST, nullptr, nullptr, 0, leader_);
}

// Each step changes only what differs from the one before.
[[gnu::always_inline]] inline progress::Task Hierarchy::start_step(const Call &call, int step) {
  if (step == up) {
    step_ = call;
    step_.collective = COHORT_REDUCE;
    step_.root = leader_;
    if (!leads()) {
      step_.recv = nullptr;
      step_.in_place = 0;
    }
    return local_->start(step_);
  }
  if (step == across) {
    if (!leads()) return {};
    step_.collective = COHORT_ALLREDUCE;
    step_.root = 0;
    step_.send = call.recv;
    step_.in_place = static_cast<int>(call.recv != nullptr);
    return leaders().start(step_);
  }
  step_.collective = COHORT_BROADCAST;
  step_.root = leader_;
  step_.op = 0;
  step_.send = step_.recv;
  step_.recv = call.recv;
  return local_->start(step_);
}

progress::Task Hierarchy::start(const Call &call) {
  if (!is_short_allreduce(call)) return run(call);
  if (progress::Task rest = start_step(call, up); !rest.advance()) return finish_steps(call, std::move(rest), across);
  if (progress::Task rest = start_step(call, across); !rest.advance()) return finish_steps(call, std::move(rest), down);
  return start_step(call, down);
}

progress::Task Hierarchy::finish_steps(const Call &call, progress::Task started, int next_step) {
  co_await started;
  for (int step = next_step; step < steps; ++step) co_await start_step(call, step);
}

}  // namespace cohort::collectives
