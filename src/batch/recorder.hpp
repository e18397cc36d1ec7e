// What a group keeps for its batches and plans.
#pragma once

#include <map>
#include <memory>

#include "cohort.h"

namespace cohort::batch {

class Batch;

class Recorder {
 public:
  // An ended batch comes back, so that the next one finds its memory ready.
  struct Recycler {
    Recorder *recorder = nullptr;
    void operator()(Batch *batch) const noexcept;
  };
  using Lease = std::unique_ptr<Batch, Recycler>;

  Recorder();
  // The plans that are left can only be destroyed.
  ~Recorder();
  Recorder(const Recorder &) = delete;

  // NULL unless calls are being recorded.
  Batch *open_batch() const { return open_.get(); }
  void require_closed() const {
    if (open_ != nullptr) [[unlikely]]
      raise_open();
  }
  void open();
  Lease close();

  // Gives the plan a tag that none of the group's other plans has on this rank.
  int enrol(cohort_plan &plan);
  void withdraw(int tag) noexcept { plans_.erase(tag); }

 private:
  [[noreturn]] static void raise_open();

  std::unique_ptr<Batch> open_;
  std::unique_ptr<Batch> spare_;  // the head of a list
  std::map<int, cohort_plan *> plans_;
  unsigned plans_made_ = 0;
};

}  // namespace cohort::batch
