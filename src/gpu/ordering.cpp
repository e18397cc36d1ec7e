#include "gpu/ordering.hpp"

#include "support/error.hpp"

namespace cohort::gpu {

StreamDependencies::StreamDependencies(Stream given, int send_device, int recv_device) {
  if (given.handle != nullptr) {
    streams_[0] = given;
  } else {
    streams_[0].device = send_device;
    streams_[1].device = recv_device != send_device ? recv_device : none;
  }
}

bool StreamDependencies::is_capturing() const { return streams_[0].is_capturing() || streams_[1].is_capturing(); }

void refuse_capture(std::string_view why) {
  fail(COHORT_ERR_UNSUPPORTED, "a stream is being captured, and this call can't be part of a CUDA graph: ", why);
}

void DependencyEvents::set(const StreamDependencies &dependencies) {
  for (size_t i = 0; i < events_.size(); ++i) events_[i].record(dependencies.streams()[i]);
}

void DependencyEvents::hold(const Stream &stream) const {
  for (const Event &event : events_) stream.hold_until(event);
}

struct LaunchOrder::List {
  LaunchOrder *first = nullptr;
  LaunchOrder **end = &first;

  static List &of_this_thread() {
    thread_local List list;
    return list;
  }
};

LaunchOrder::LaunchOrder(const void *group, uint64_t sequence, bool may_use_nccl)
    : group_(group),
      sequence_(sequence),
      may_use_nccl_(may_use_nccl),
      previous_next_(List::of_this_thread().end),
      list_(List::of_this_thread()) {
  *previous_next_ = this;
  list_.end = &next_;
}

LaunchOrder::~LaunchOrder() {
  *previous_next_ = next_;
  (next_ != nullptr ? next_->previous_next_ : list_.end) = previous_next_;
}

bool LaunchOrder::is_turn_of(const void *group, uint64_t sequence, bool uses_nccl) {
  for (const LaunchOrder *entry = List::of_this_thread().first; entry != nullptr; entry = entry->next_) {
    if (entry->group_ == group) {
      if (entry->sequence_ >= sequence) return true;
    } else if (uses_nccl || entry->may_use_nccl_) {
      return false;
    }
  }
  return true;
}

}  // namespace cohort::gpu
