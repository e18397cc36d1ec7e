// What all of a process's groups have under way on one GPU.
//
// An NCCL kernel holds its GPU until the peers' kernels run. So two communicators can deadlock unless every GPU runs
// their kernels in one order, and so can a kernel and anything else that may wait for the GPU: an MPI call with a
// device pointer, or an allocation.
#pragma once

#include <mutex>

#include "gpu/device.hpp"

namespace cohort::gpu {

class Arbiter {
 public:
  // Made at the first call, with the device's context, and never destroyed.
  static Arbiter &of(int device);
  // Whether no kernel of NCCL's that Cohort has launched may still run, on any GPU.
  static bool all_are_quiet();

  explicit Arbiter(int device) : to_host_(device), to_device_(device) {}

  // For copies whose source and destination are ready, so that these streams never wait for another rank.
  const Stream &to_host() const { return to_host_; }
  const Stream &to_device() const { return to_device_; }

  // The right to launch NCCL's kernels, which one holds at a time, or to give MPI device pointers, which many may.
  class LaunchLock {
   public:
    LaunchLock() = default;
    ~LaunchLock() { release(); }
    LaunchLock(const LaunchLock &) = delete;

    // Each says whether it was granted.
    bool try_lock_for_nccl(Arbiter &arbiter);
    bool try_lock_for_mpi(Arbiter &arbiter);
    void release() noexcept;

   private:
    int *holders_ = nullptr;
    Arbiter *arbiter_ = nullptr;
  };

  // With a permit for NCCL, before and after its launches on a stream that isn't capturing.
  void follow_nccl(const Stream &stream);
  void note_nccl(const Stream &stream);
  bool nccl_has_drained();

  // How many communicators the GPU has.
  void count_communicator(int change);
  bool has_communicator();

 private:
  std::mutex mutex_;
  OwnStream to_host_, to_device_;
  Event last_nccl_;
  int nccl_holders_ = 0;
  int mpi_holders_ = 0;
  int communicators_ = 0;
};

}  // namespace cohort::gpu
