#include "batch/recorder.hpp"

#include "batch/plan.hpp"

namespace cohort::batch {

Recorder &Recorder::of(group::Group &group) {
  if (group.batch_state() == nullptr) group.batch_state() = std::make_unique<Recorder>(group);
  return static_cast<Recorder &>(*group.batch_state());
}

Recorder::Recorder(group::Group &group) : group_(group) {}

Recorder::~Recorder() {
  for (const auto &[tag, plan] : plans_) plan->orphan();
}

void Recorder::Recycler::operator()(Batch *batch) const noexcept {
  batch->release_graphs();
  recorder->spares_.keep(std::unique_ptr<Batch>(batch));
}

void Recorder::open() {
  group_.require_not_recording();
  open_ = spares_.take();
  open_->clear();
  group_.set_recording(true);
}

Recorder::Lease Recorder::close() {
  if (open_ == nullptr) fail(COHORT_ERR_STATE, "the group has no open batch; call cohort_batch_begin first");
  group_.set_recording(false);
  return {open_.release(), {this}};
}

// Tags are taken in turn, so that a stray message of a destroyed plan doesn't match a receive of the next plan.
int Recorder::enrol(cohort_plan &plan) {
  if (plans_.size() == progress::plan_tags) {
    fail(COHORT_ERR_UNSUPPORTED, "the group has ", plans_.size(), " plans, which is the most; destroy some");
  }
  for (;;) {
    const int tag = progress::first_plan_tag + static_cast<int>(plans_made_++ % progress::plan_tags);
    if (plans_.try_emplace(tag, &plan).second) return tag;
  }
}

}  // namespace cohort::batch
