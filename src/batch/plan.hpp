// A plan: what stands behind a cohort_plan_t.
#pragma once

#include <memory>

#include "batch/batch.hpp"
#include "batch/plan_messages.hpp"

struct cohort_plan : cohort::Handle<cohort::HandleKind::plan> {
 public:
  // Local. It works once it is connected.
  cohort_plan(cohort::group::Group &group, std::unique_ptr<cohort::batch::Batch> batch);
  ~cohort_plan();
  cohort_plan(const cohort_plan &) = delete;

  // NULL once it has been destroyed.
  cohort::group::Group *group() const { return group_; }
  cohort::batch::Batch &batch() { return *batch_; }
  // Collective, once the ranks' plans are known to fit together.
  void connect(uint64_t sequence);

  // Returns when all calls are done, or else with a request.
  void start(cohort::progress::Request **request);
  bool is_pending() const { return is_pending_; }

  // Its group is being destroyed.
  void orphan() noexcept { group_ = nullptr; }

 private:
  // Ends a start, however its task ends.
  struct Release {
    void operator()(cohort_plan *plan) const;
  };

  void submit(cohort::progress::Request &whole, uint64_t sequence);
  cohort::progress::Task finish(std::unique_ptr<cohort_plan, Release> pending, cohort::progress::Request &whole);

  cohort::group::Group *group_;
  std::unique_ptr<cohort::batch::Batch> batch_;
  bool is_collective_ = false;
  bool is_pending_ = false;
  cohort::batch::PlanMessages messages_;
  cohort::progress::Request collectives_;  // where there are messages too
  std::unique_ptr<cohort::progress::Request> exchanges_;
  int tag_;
};

namespace cohort::batch {

using Plan = cohort_plan;

// Collective: makes a plan of the open batch, on all ranks or on none. `objection` is a fault in the caller's
// arguments.
std::unique_ptr<Plan> end_batch_as_plan(group::Group &group, const char *objection);

}  // namespace cohort::batch
