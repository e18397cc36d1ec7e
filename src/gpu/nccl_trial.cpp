#include "gpu/nccl_trial.hpp"

#include <utility>

#include "gpu/nccl.hpp"
#include "support/quarantine.hpp"

namespace cohort::gpu::nccl {

int Trial::steps() { return table().connect_steps + 1; }

// A launch that has been left behind may still come to use both.
Trial::~Trial() {
  if (phase_ == Phase::idle || phase_ == Phase::passed) return;
  memory_.quarantine();
  quarantine(stream_.release());
}

Trial::Step Trial::after(Step connect, const std::unique_ptr<progress::Link> &link) {
  return [this, connect = std::move(connect), &link](int step, const void *cards, void *card) {
    if (stream_ == nullptr) {
      memory_ = Memory::on_device(device_, 1024);
      stream_ = std::make_unique<OwnStream>(device_);
    }
    return step < steps() - 1 ? connect(step, cards, card) : poll(*link);
  };
}

// The first poll only notes the calls, so that a thread that drives several links can launch them as one.
bool Trial::poll(progress::Link &link) {
  const Scope scope(device_);
  if (phase_ == Phase::idle) {
    phase_ = Phase::launching;
    // A small allreduce takes NCCL's trees where it has any use for them, and a broadcast its rings.
    std::byte *buffer = memory_.get();
    calls_[0].collective = COHORT_ALLREDUCE;
    calls_[0].op = COHORT_SUM;
    calls_[1].collective = COHORT_BROADCAST;
    for (progress::LinkCall &call : calls_) {
      call.send = call.recv = std::exchange(buffer, buffer + 512);
      call.count = call.element_size = 1;
      call.dtype = COHORT_UINT8;
      call.memory = COHORT_MEMORY_DEVICE;
      call.stream = stream_->handle;
      link.start(call);
    }
    return false;
  }
  if (!link.advance()) return false;
  if (std::exchange(phase_, Phase::running) == Phase::launching) end_.record(*stream_);
  if (!end_.is_done()) return false;
  phase_ = Phase::passed;
  return true;
}

}  // namespace cohort::gpu::nccl
