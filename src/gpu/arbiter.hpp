// Keeps the work that all of a process's groups have on one GPU from deadlocking.
//
// An NCCL kernel holds its GPU until the peers' kernels run. So two communicators can deadlock unless every GPU runs
// their kernels in one order, and so can a kernel and anything else that may wait for the GPU: an MPI call with a
// device pointer, or an allocation.
#pragma once

#include <atomic>
#include <mutex>

#include "gpu/device.hpp"

namespace cohort::gpu {

class Arbiter {
 public:
  // The first call for a device makes its arbiter, and with that a CUDA context. Arbiters are never destroyed.
  static Arbiter &of(int device);
  // Whether all NCCL kernels that Cohort has launched, on any GPU, have ended, and none is being launched.
  static bool all_are_quiet();

  explicit Arbiter(int device) : to_host_(device), to_device_(device) {}

  // For copies whose source and destination are ready, so that these streams never wait for another rank.
  const Stream &to_host() const { return to_host_; }
  const Stream &to_device() const { return to_device_; }

  // A reader-writer lock on the GPU: exclusive for launching NCCL's kernels, and shared for giving MPI device pointers.
  class LaunchLock {
   public:
    LaunchLock() = default;
    ~LaunchLock() { release(); }
    LaunchLock(const LaunchLock &) = delete;

    // Neither blocks. MPI is also refused for as long as an NCCL kernel may still be running.
    bool try_lock_for_nccl(Arbiter &arbiter);
    bool try_lock_for_mpi(Arbiter &arbiter);
    void release() noexcept;

   private:
    int *holders_ = nullptr;
    Arbiter *arbiter_ = nullptr;
  };

  // These two chain the NCCL kernels of all communicators. The holder of the lock for NCCL calls the first before its
  // launches and the second after them, unless the stream is being captured.
  void follow_nccl(const Stream &stream);
  void note_nccl(const Stream &stream);
  // Whether the kernels up to the last note_nccl() have ended.
  bool nccl_has_drained();
  // Loads the kernels, unless it has before. That may wait for the GPU, so NCCL must have drained.
  void load_kernels();

  // Counts the NCCL communicators on this GPU, of all groups and device sets.
  void count_communicator(int change);
  bool has_communicator();

 private:
  std::mutex mutex_;
  OwnStream to_host_, to_device_;
  Event last_nccl_;
  std::atomic<bool> has_kernels_ = false;
  int nccl_holders_ = 0;
  int mpi_holders_ = 0;
  int communicators_ = 0;
};

}  // namespace cohort::gpu
