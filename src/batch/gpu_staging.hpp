// Points a batch's calls at staging buffers, where the batch's route can't use the program's buffers.
#pragma once

#include <map>
#include <vector>

#include "collectives/gpu/staging.hpp"
#include "gpu/staging_buffer.hpp"

namespace cohort::batch {

// The staging buffers are on the host for fused calls, and on the group's GPU for NCCL. A plan keeps them from start to
// start. Each call is staged whole, since all of them run together.
class StagedCalls {
 public:
  // Forgets all calls. The next ones are staged on `device`, which is none for the host.
  void reset(int device);
  // Notes those buffers of the call that are not on that device.
  void add(collectives::Call &call, const collectives::PointerAttributes &where);
  bool is_empty() const { return entries_.empty(); }

  // Waits for the program's work on `given`, as in StreamDependencies, and copies the inputs. The first time, it also
  // reserves the staging buffers and points the calls at them.
  progress::Task fetch(gpu::Stream given, int rank, int ranks);
  progress::Task deliver() { return copy(false); }
  // After a failure: leaves the program's buffers alone from now on, and quarantines the staging buffers.
  void abandon() noexcept;

 private:
  struct Entry {
    collectives::Call *call;
    int send_device, recv_device;   // whose streams copy them
    size_t send_bytes, recv_bytes;  // 0 for a buffer that is used in place
    collectives::Piece piece;
  };
  // A GPU whose stream copies some of the buffers, and the memory into which it copies them.
  struct Gpu {
    size_t bytes = 0;  // 0 if it has no part in these calls
    size_t placed_bytes = 0;
    gpu::DependencyEvents dependencies;
    gpu::StagingBuffer buffer;
  };

  void place(int rank, int ranks);
  progress::Task copy(bool is_input);

  int device_ = gpu::none;
  std::vector<Entry> entries_;
  std::map<int, Gpu> gpus_;  // outlives reset(), so that its events are made once
  bool is_placed_ = false;
};

}  // namespace cohort::batch
