#include "transports/nccl/communicator.hpp"

#include <utility>

#include "support/error.hpp"

namespace cohort::nccl {

// Keeps the first failure of a series of calls that must all be made.
class Communicator::Outcome {
 public:
  void note(ncclResult_t result, const char *call) {
    if (call_ != nullptr || result == ncclSuccess || result == ncclInProgress) return;
    result_ = result;
    call_ = call;
  }
  void raise() const { check(result_, call_); }

 private:
  ncclResult_t result_ = ncclSuccess;
  const char *call_ = nullptr;
};

// NCCL ends a call by making its caller's device current, and with that a context. A thread that has chosen no device
// would get one on device 0.
class Communicator::OnDevice {
 public:
  explicit OnDevice(const Communicator &communicator) : devices_(communicator.devices_) {
    if (devices_.current() == communicator.device_) return;
    has_switched_ = devices_.enter(communicator.device_, &previous_) == COHORT_SUCCESS;
    has_failed_ = !has_switched_;
  }
  ~OnDevice() {
    if (has_switched_) devices_.leave(previous_);
  }
  OnDevice(const OnDevice &) = delete;

  bool has_failed() const { return has_failed_; }

 private:
  const cohort_device_t &devices_;
  void *previous_ = nullptr;
  bool has_switched_ = false;
  bool has_failed_ = false;
};

// Only a communicator that has been finalized can be destroyed without waiting for anybody.
Communicator::~Communicator() {
  if (handle_ == nullptr) return;
  const OnDevice on_device(*this);
  interrupt();
  phase_ == Phase::finalized ? ncclCommDestroy(handle_) : ncclCommAbort(handle_);
}

void Communicator::launch(std::span<Communicator *const> all) {
  const OnDevice on_device(*all[0]);
  check(ncclGroupStart(), "ncclGroupStart");
  Outcome outcome;
  bool was_refused = false;
  for (Communicator *each : all) {
    if (const std::optional<ncclUniqueId> id = std::exchange(each->id_, std::nullopt))
      was_refused = !each->begin(*id, outcome) || was_refused;
    for (const Operation &operation : each->notes_)
      outcome.note(enqueue(operation, each->handle_),
                   operation.transfer != nullptr ? "an NCCL message" : "an NCCL collective");
    each->notes_.clear();
  }
  outcome.note(ncclGroupEnd(), "ncclGroupEnd");
  try {
    outcome.raise();
  } catch (...) {
    // A refused ncclCommInitRankConfig leaves a group of its own open.
    if (was_refused) ncclGroupEnd();
    throw;
  }
}

// False if NCCL has refused.
bool Communicator::begin(const ncclUniqueId &id, Outcome &outcome) noexcept {
  const OnDevice on_device(*this);
  if (on_device.has_failed()) {
    outcome.note(ncclUnhandledCudaError, "cudaSetDevice");
    return true;
  }
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = static_cast<int>(blocks_);
  if (blocks_) config.splitShare = 1;
  const ncclResult_t result = ncclCommInitRankConfig(&handle_, size_, id, rank_, &config);
  outcome.note(result, "ncclCommInitRankConfig");
  return result == ncclSuccess || result == ncclInProgress;
}

void Communicator::make_child() {
  const OnDevice on_device(*this);
  check(ncclCommSplit(handle_, rank_, 0, &child_, nullptr), "ncclCommSplit");
}

bool Communicator::interrupt() noexcept {
  if (child_ == nullptr) return false;
  const OnDevice on_device(*this);
  ncclCommAbort(std::exchange(child_, nullptr));
  return true;
}

void Communicator::finalize() {
  const OnDevice on_device(*this);
  // First, since the last of the two to end waits for the peers to leave what they share.
  if (child_ != nullptr) check(ncclCommDestroy(std::exchange(child_, nullptr)), "ncclCommDestroy");
  check(ncclCommFinalize(handle_), "ncclCommFinalize");
  phase_ = Phase::finalizing;
}

bool Communicator::is_settled() {
  if (handle_ == nullptr) return true;
  ncclResult_t state = ncclSuccess;
  check(ncclCommGetAsyncError(handle_, &state), "ncclCommGetAsyncError");
  check(state, "NCCL");
  if (state != ncclSuccess) return false;
  // Up to about 2.25, only a call like this one clears the thread's record of the finished job, which the next
  // communicator's group would trip over.
  int ranks = 0;
  check(ncclCommCount(handle_, &ranks), "ncclCommCount");
  if (phase_ == Phase::finalizing) phase_ = Phase::finalized;
  return true;
}

}  // namespace cohort::nccl
