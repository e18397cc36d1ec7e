// One NCCL communicator, and the work that has been noted for its next launch. One thread at a time uses it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "transports/nccl/calls.hpp"

namespace cohort::nccl {

// It keeps nothing of the site but the table of devices, so it may outlive its link.
class Communicator {
 public:
  // The first launch makes it. Where it `blocks`, launch(), make_child() and finalize() may wait for the peers.
  Communicator(const cohort_site_t &site, const ncclUniqueId &id, bool blocks)
      : devices_(*site.devices), device_(site.device), rank_(site.rank), size_(site.size), blocks_(blocks), id_(id) {}
  // Aborts it, unless it has been finalized.
  ~Communicator();
  Communicator(const Communicator &) = delete;

  std::vector<Operation> &notes() { return notes_; }

  // As one NCCL group. That is open only in here, so it always gets its end, and never takes in a call of the
  // program's.
  static void launch(std::span<Communicator *const> all);
  // Collective, for a communicator that blocks: splits off one of this rank alone, for interrupt().
  void make_child();
  void finalize();
  // Whether the last of those three has ended, which for a launch means that its work is on the stream.
  bool is_settled();

  // Stops the kernels, and makes a launch return that is waiting on another thread. False if there is no child.
  // NCCL forbids aborting a communicator that a thread is using. But one that shares its resources has the same abort
  // flag, and no thread uses the child.
  bool interrupt() noexcept;

 private:
  class Outcome;
  class OnDevice;

  bool begin(const ncclUniqueId &id, Outcome &outcome) noexcept;

  const cohort_device_t &devices_;
  int device_;
  int rank_;
  int size_;
  bool blocks_;
  std::optional<ncclUniqueId> id_;
  std::vector<Operation> notes_;
  ncclComm_t handle_ = nullptr;
  ncclComm_t child_ = nullptr;
  enum class Phase { running, finalizing, finalized } phase_ = Phase::running;
};

}  // namespace cohort::nccl
