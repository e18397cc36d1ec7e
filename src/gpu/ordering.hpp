// What a call on device memory comes after: the program's work on the GPU, and the thread's earlier requests.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "gpu/device.hpp"
#include "support/pool.hpp"

namespace cohort::gpu {

// The program's work that a call must follow: that on its stream if it has given one, or else that on the legacy
// default stream of each device that holds one of the buffers.
class StreamDependencies {
 public:
  // `given` has a NULL handle if there is no stream. The other two may be `none`.
  StreamDependencies(Stream given, int send_device, int recv_device);

  bool is_capturing() const;
  const std::array<Stream, 2> &streams() const { return streams_; }

 private:
  std::array<Stream, 2> streams_;
};

[[noreturn]] void refuse_capture(std::string_view why);

// Opens when the precedents, as they stood when it was set, have run.
class DependencyEvents {
 public:
  void set(const StreamDependencies &dependencies);
  bool is_open() const { return events_[0].is_done() && events_[1].is_done(); }
  void hold(const Stream &stream) const;

 private:
  std::array<Event, 2> events_;
};

// Held by a pending collective that may use NCCL, or MPI with device pointers. Requests of different groups advance in
// an order that differs between ranks, so NCCL's work goes by the order of the tickets, which is the program's.
class LaunchOrder : public pool::Pooled {
 public:
  LaunchOrder(const void *group, uint64_t sequence, bool may_use_nccl);
  ~LaunchOrder();
  LaunchOrder(const LaunchOrder &) = delete;

  // Whether no other group's request stands before this call. One with no ticket comes after all.
  static bool is_turn_of(const void *group, uint64_t sequence, bool uses_nccl);

 private:
  const void *group_;
  uint64_t sequence_;
  bool may_use_nccl_;
  LaunchOrder *next_ = nullptr;
  LaunchOrder **previous_next_;  // what points to this one
  struct List;
  List &list_;
};

}  // namespace cohort::gpu
