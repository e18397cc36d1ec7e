// What a call on device memory comes after: the program's work on the GPU, and the thread's earlier requests.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "gpu/device.hpp"
#include "support/pool.hpp"

namespace cohort::gpu {

// The GPU whose work may still be using a buffer, or none. Pinned memory belongs to no GPU, but asynchronous copies and
// kernels reach it, so it counts as the current one's.
inline int user_of(cohort_location_t location) {
  return location.kind == COHORT_LOCATION_PINNED ? current() : location.device;
}

// The program's work that a call must follow: that on its stream if it has given one, or else that on the legacy
// default stream of each device that uses one of the buffers.
class StreamDependencies {
 public:
  // `given` is the program's stream, with a NULL handle if there is none. Either device may be `none`.
  StreamDependencies(Stream given, int send_device, int recv_device);

  bool is_capturing() const;
  const std::array<Stream, 2> &streams() const { return streams_; }

 private:
  std::array<Stream, 2> streams_;
};

// Throws COHORT_ERR_UNSUPPORTED for a call that can't be captured into a CUDA graph.
[[noreturn]] void refuse_capture(std::string_view why);

// A CUDA event on each stream that a call depends on. Work that the program adds after set() is not waited for.
class DependencyEvents {
 public:
  void set(const StreamDependencies &dependencies);
  // For the host to poll: whether the work before the events has ended.
  bool is_open() const { return events_[0].is_done() && events_[1].is_done(); }
  // Makes the later work of `stream` wait for the events, without blocking the host.
  void hold(const Stream &stream) const;

 private:
  std::array<Event, 2> events_;
};

// An entry in the thread's list of pending collectives that may use NCCL, or MPI with device pointers. NCCL deadlocks
// unless all ranks launch their communicators' kernels in one order, but requests of different groups advance in an
// order that differs between ranks. So launches follow this list, which is in the order of the program's calls.
class LaunchOrder : public pool::Pooled {
 public:
  LaunchOrder(const void *group, uint64_t sequence, bool may_use_nccl);
  ~LaunchOrder();
  LaunchOrder(const LaunchOrder &) = delete;

  // Whether a call may launch: no entry of another group comes before it, unless neither of the two uses NCCL. A call
  // without an entry, such as a blocking one, counts as the last in the list.
  static bool is_turn_of(const void *group, uint64_t sequence, bool uses_nccl);

 private:
  const void *group_;
  uint64_t sequence_;
  bool may_use_nccl_;
  LaunchOrder *next_ = nullptr;
  LaunchOrder **previous_next_;  // the pointer to this entry, for unlinking it
  struct List;
  List &list_;
};

}  // namespace cohort::gpu
