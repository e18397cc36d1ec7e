// COHORT_CHECK: compares each call across all ranks before any of its data moves.
#pragma once

#include <string>

#include "collectives/runner_oob.hpp"
#include "collectives/team.hpp"

namespace cohort::collectives {

// The checker's own collectives go straight to the team. They are the same whatever the program called, so they can't
// mismatch themselves.
class Checker final : public Runner {
 public:
  Checker(Runner &next, Team &team, std::string group_label)
      : next_(next), oob_(team, team.rank(), team.size()), group_label_(std::move(group_label)) {}

  Route select(const Call &call) const override { return next_.select(call); }
  progress::Task run(const Call &call) override;

 private:
  // The checker numbers its operations itself. The program's sequence numbers differ between ranks once one has had a
  // call refused.
  RunnerOob &next_operation() { return oob_.under(progress::barrier_signature(++operations_)); }
  progress::Task explain_signatures(const Call &call);
  progress::Task explain_counts(const Call &call);

  Runner &next_;
  RunnerOob oob_;
  std::string group_label_;
  uint64_t operations_ = 0;
};

}  // namespace cohort::collectives
