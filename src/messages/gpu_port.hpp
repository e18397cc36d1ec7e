// Point-to-point on any memory: stands in front of the router, and stages what the MPI can't be given.
#pragma once

#include "gpu/binding.hpp"
#include "messages/router.hpp"

namespace cohort::messages {

// It finds out for itself where each buffer lies. What the other end has doesn't matter, since the message is the same.
// A host buffer with nothing to wait for goes straight through.
class GpuPort final : public Port, Holder {
 public:
  GpuPort(Router &router, const gpu::Binding &binding) : router_(router), binding_(binding) {}

  void send(Transfer &transfer) override { start(transfer, true); }
  void recv(Transfer &transfer) override { start(transfer, false); }
  void cancel(Transfer &receive) override;
  bool abandon(Transfer &transfer) noexcept override;
  const Envelope *probe(int from, int tag) override;
  bool has_receive_for(int source, int tag) const override;
  bool poll() override;

 private:
  struct Message;

  void start(Transfer &transfer, bool is_send);
  bool may_pass_device_memory(Message &message) const;
  bool pass_on();
  bool has_queued_receive_for(int source, int tag) const;
  void finish(Message &message) noexcept;

  Router &router_;
  const gpu::Binding &binding_;
  IntrusiveList<Message> queued_;      // that the router has not been given, in the order in which they must match
  IntrusiveList<Transfer> passed_;     // the completion list of those that it has
  IntrusiveList<Message> delivering_;  // on their way to a GPU
  // The MPI may move any of its pending messages while one GPU is current. So it is shown the memory of only one.
  int shown_device_ = gpu::none;
  size_t shown_buffers_ = 0;
};

}  // namespace cohort::messages
