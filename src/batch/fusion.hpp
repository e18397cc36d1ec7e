// Runs the collectives of a batch in as few exchanges as pays. The choice reads only what their signatures hold.
#pragma once

#include <span>
#include <vector>

#include "batch/derived_calls.hpp"
#include "batch/fused_call.hpp"
#include "group/group.hpp"
#include "support/scratch.hpp"

namespace cohort::batch {

class Fusion {
 public:
  // Local. Decides which calls to fuse. `calls` must not move until they have run. If their digest and address are
  // those of the last time, the last decision is reused.
  void prepare(group::Group &group, std::span<collectives::Call> calls, uint64_t digest);

  bool is_empty() const { return calls_.empty(); }
  DerivedCalls &derived() { return derived_; }

  // Returns when all are done. The group must have no collective pending.
  void run(group::Group &group, uint64_t sequence);
  // The same, as the task of one of the engine's collectives.
  progress::Task run_in_turn(group::Group &group, uint64_t sequence);

  // Visits the calls whose buffers the host packs and unpacks.
  template <class Visit>
  void for_each_fused(Visit visit) const {
    for (const FusedEntry &entry : entries_) {
      if (fused_calls_[entry.fused].kind().payload != FusionKind::alone) visit(*entry.call);
    }
  }

 private:
  class Running;

  void arrange(group::Group &group);
  bool arrange_as_one();
  void arrange_by_kind();
  void place(collectives::Call &call, const FusionKind &kind);
  size_t limit_of(const FusionKind &kind) const;
  collectives::Call &signed_call(FusedCall &fused, uint64_t sequence) const;

  std::span<collectives::Call> calls_;
  uint64_t digest_ = 0;
  bool is_reusable_ = false;
  size_t partials_limit_ = 0;
  std::vector<FusedCall> fused_calls_;
  std::vector<FusedEntry> entries_;
  Packing packing_;
  DerivedCalls derived_;
  Scratch scratch_;
};

}  // namespace cohort::batch
