// COHORT_CHECK: compares each call across all ranks before any of its data moves.
#pragma once

#include <string>

#include "collectives/team.hpp"
#include "support/scratch.hpp"

namespace cohort::collectives {

// Its own traffic goes straight to the team, and looks the same whatever the program called.
class Checker final : public Runner {
 public:
  Checker(Runner &next, Team &team, std::string group_label)
      : next_(next), team_(team), group_label_(std::move(group_label)) {}
  ~Checker() override;

  Route select(const Call &call) const override { return next_.select(call); }
  progress::Task run(const Call &call) override;

 private:
  // `words` is one rank's block.
  progress::Task exchange(cohort_collective_t collective, const void *send, void *recv, size_t words);
  progress::Task explain_signatures(const Call &call);
  progress::Task explain_counts(const Call &call);

  Runner &next_;
  Team &team_;
  std::string group_label_;
  uint64_t exchanges_ = 0;
  Scratch memory_;  // all that a transport sees, so that it can outlast an exchange that is cut short
  bool is_exchanging_ = false;
};

}  // namespace cohort::collectives
