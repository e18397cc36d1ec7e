// What a group keeps for its batches and plans.
#pragma once

#include <map>
#include <memory>

#include "group/group.hpp"
#include "support/free_list.hpp"

namespace cohort::batch {

class Batch;

class Recorder final : public group::BatchState {
 public:
  // An ended batch comes back, so that the next one finds its memory ready.
  struct Recycler {
    Recorder *recorder = nullptr;
    void operator()(Batch *batch) const noexcept;
  };
  using Lease = std::unique_ptr<Batch, Recycler>;

  // The group's recorder, which the first call makes.
  static Recorder &of(group::Group &group);
  // NULL unless the group's calls are being recorded.
  static Batch *open_batch(group::Group &group) {
    return group.is_recording() ? static_cast<Recorder &>(*group.batch_state()).open_.get() : nullptr;
  }

  explicit Recorder(group::Group &group);
  // Plans that outlive the recorder can only be destroyed.
  ~Recorder() override;

  void open();
  Lease close();

  // Gives the plan a tag that none of the group's other plans has on this rank.
  int enrol(cohort_plan &plan);
  void withdraw(int tag) noexcept { plans_.erase(tag); }

 private:
  group::Group &group_;
  std::unique_ptr<Batch> open_;
  FreeList<Batch> spares_;
  std::map<int, cohort_plan *> plans_;
  unsigned plans_made_ = 0;
};

}  // namespace cohort::batch
