// Point-to-point on any memory: stands in front of the router, and stages what the MPI can't be given.
#pragma once

#include <optional>

#include "gpu/arbiter.hpp"
#include "gpu/binding.hpp"
#include "messages/router.hpp"
#include "progress/engine.hpp"

namespace cohort::messages {

// It finds out for itself where each buffer lies. What the other end has doesn't matter, since the message is the same.
// A host buffer with nothing to wait for goes straight through.
class GpuPort final : public Port, Holder {
 public:
  // Its holder may give the router memory of one GPU, which then goes to the MPI.
  class MpiPermit {
   public:
    MpiPermit() = default;
    ~MpiPermit() { release(); }
    MpiPermit(const MpiPermit &) = delete;

    enum class Answer { granted, refused, undecided };

    // Never blocks. While it is undecided, ask again at each poll. The last two are as in a transfer.
    Answer try_take(GpuPort &port, int device, bool is_unattended, const void *owner = nullptr);
    void release() noexcept;

   private:
    GpuPort *port_ = nullptr;
    gpu::Arbiter::LaunchLock launch_lock_;
    std::optional<uint64_t> undecided_since_;  // by the port's count of insistences
  };

  GpuPort(const progress::Engine &engine, Router &router, const gpu::Binding &binding)
      : engine_(engine), router_(router), binding_(binding) {}

  void send(Transfer &transfer) override { start(transfer, true); }
  void recv(Transfer &transfer) override { start(transfer, false); }
  void cancel(Transfer &receive) override;
  bool abandon(Transfer &transfer) noexcept override;
  const Envelope *probe(int from, int tag) override;
  bool has_receive_for(int source, int tag) const override;
  bool poll() override;
  // The program polls, or has long waited for something else, which may depend on the undecided messages.
  void insist() { ++insistences_; }

 private:
  struct Message;

  void start(Transfer &transfer, bool is_send);
  bool pass_on();
  bool has_queued_receive_for(int source, int tag) const;
  void finish(Message &message) noexcept;

  const progress::Engine &engine_;
  Router &router_;
  const gpu::Binding &binding_;
  IntrusiveList<Message> queued_;      // that the router has not been given, in the order in which they must match
  IntrusiveList<Transfer> passed_;     // the completion list of those that it has
  IntrusiveList<Message> delivering_;  // on their way to a GPU
  // The MPI may move any of its pending messages while one GPU is current. So it is shown the memory of only one.
  int shown_device_ = gpu::none;
  size_t permits_ = 0;
  uint64_t insistences_ = 0;
};

}  // namespace cohort::messages
