#include "messages/gpu_port.hpp"

#include <algorithm>

#include "gpu/awaited.hpp"
#include "gpu/nccl.hpp"
#include "gpu/ordering.hpp"
#include "gpu/relay.hpp"
#include "gpu/staging_buffer.hpp"

namespace cohort::messages {

struct GpuPort::Message : ListNode, pool::Pooled {
  Message(GpuPort &its_port, Transfer &its_outer, int its_device, bool sends)
      : port(its_port), outer(its_outer), device(its_device), is_send(sends) {
    inner.buffer = outer.buffer;
    inner.bytes = outer.bytes;
    inner.peer = outer.peer;
    inner.tag = outer.tag;
    inner.context = outer.context;
    inner.is_unattended = outer.is_unattended;
    inner.completions = &port.passed_;
    inner.owner = this;
  }
  Message(const Message &) = delete;
  ~Message() { unlink(); }

  bool is_staged() const { return staging.data() != nullptr; }

  // Only once the stream has caught up, since that ends the work of NCCL's that the program has put before it. Says
  // whether it has chosen.
  bool choose_way() {
    if (device == gpu::none && !outer.is_overwritten) return true;
    using Answer = MpiPermit::Answer;
    const Answer answer =
        outer.is_overwritten ? Answer::refused : permit.try_take(port, device, outer.is_unattended, outer.owner);
    if (answer == Answer::granted) {
      inner.device = device;
    } else if (answer == Answer::refused) {
      staging.reserve(device, outer.bytes);
      inner.buffer = staging.data();
      if (is_send) start_copy(outer.bytes);
    }
    return answer != Answer::undecided;
  }

  // Of a send to its staging buffer, or of a receive from there.
  void start_copy(size_t bytes) {
    const gpu::Pointer own{static_cast<std::byte *>(outer.buffer), device};
    if (device != gpu::none && staging.is_pageable()) {
      relay = is_send ? gpu::relay(staging.pointer(), own, bytes) : gpu::relay(own, staging.pointer(), bytes);
    } else {
      is_send ? staging.fetch(own.data, bytes) : staging.deliver(own.data, bytes);
    }
  }
  bool is_copy_done() { return relay.advance() && staging.is_copy_done(); }

  // Says whether the router may have it.
  bool prepare() {
    has_way = has_way || (dependencies.is_open() && choose_way());
    return has_way && is_copy_done();
  }

  GpuPort &port;
  Transfer &outer;  // the caller's
  Transfer inner;   // the router's
  int device;
  bool is_send;
  bool has_way = false;
  bool is_passed = false;
  gpu::DependencyEvents dependencies;
  gpu::StagingBuffer staging;
  progress::Task relay;  // in place of the buffer's own copy, if that is not pinned
  MpiPermit permit;      // while the MPI has its device memory
};

void GpuPort::start(Transfer &transfer, bool is_send) {
  const cohort_location_t location = gpu::locate(transfer.bytes != 0 ? transfer.buffer : nullptr);
  const int device = location.device;
  const int user = transfer.context == Context::user ? gpu::user_of(location) : device;
  // A plan has waited for the stream already.
  const bool follows_stream = device != gpu::none || transfer.context == Context::user;
  const gpu::Stream stream = follows_stream ? binding_.stream : gpu::Stream();
  if (user == gpu::none && stream.handle == nullptr && !transfer.is_overwritten && queued_.is_empty()) {
    return is_send ? router_.send(transfer) : router_.recv(transfer);
  }

  const gpu::StreamDependencies dependencies(stream, user, user);
  if (dependencies.is_capturing()) gpu::refuse_capture("it is a message, and NCCL has no tags");
  auto message = std::make_unique<Message>(*this, transfer, device, is_send);
  message->dependencies.set(dependencies);
  transfer.give_to(*this, message.get());
  queued_.push_back(*message.release());
  // The program may not come back until it waits.
  try {
    if (transfer.is_unattended) pass_on();
  } catch (const Error &error) {
    fail(breaks_group(error.result()) ? error.result() : COHORT_ERR_ABORTED, error.what());
  }
}

// NCCL's work waits until MPI has no device pointer. If the program could start such work while the message is pending,
// a peer that receives it only afterwards would never get there. So where NCCL may be used, a message with a request
// stays undecided until the program waits for it, and is staged if it has to move before then.
GpuPort::MpiPermit::Answer GpuPort::MpiPermit::try_take(GpuPort &port, int device, bool is_unattended,
                                                        const void *owner) {
  const gpu::Binding &binding = port.binding_;
  if (!binding.facts.against_mpi.empty()) return Answer::refused;
  if (port.shown_device_ != gpu::none && port.shown_device_ != device) return Answer::refused;
  gpu::Arbiter &arbiter = gpu::Arbiter::of(device);
  const auto may_start_nccl = [&] { return binding.way() == gpu::Way::nccl && gpu::nccl::trouble().empty(); };
  if (is_unattended && (arbiter.has_communicator() || may_start_nccl()) &&
      !gpu::AwaitedRequests::cover(port.engine_, owner)) {
    if (!undecided_since_) undecided_since_ = port.insistences_;
    return *undecided_since_ == port.insistences_ ? Answer::undecided : Answer::refused;
  }
  if (!gpu::LaunchOrder::is_turn_of(nullptr, 0, false) || !launch_lock_.try_lock_for_mpi(arbiter))
    return Answer::refused;
  port_ = &port;
  port.shown_device_ = device;
  ++port.permits_;
  return Answer::granted;
}

void GpuPort::MpiPermit::release() noexcept {
  if (port_ != nullptr && --port_->permits_ == 0) port_->shown_device_ = gpu::none;
  port_ = nullptr;
  undecided_since_.reset();
  launch_lock_.release();
}

bool GpuPort::pass_on() {
  // A few copies run ahead of the first in line.
  constexpr int most_prepared = 16;
  int prepared = 0;
  for (Message *message = queued_.front(); message != nullptr && prepared++ < most_prepared;
       message = queued_.after(*message))
    message->prepare();
  bool moved = false;
  while (!queued_.is_empty() && queued_.front()->prepare()) {
    Message &message = *queued_.pop_front();
    message.is_passed = moved = true;
    message.is_send ? router_.send(message.inner) : router_.recv(message.inner);
  }
  return moved;
}

bool GpuPort::poll() {
  bool moved = !queued_.is_empty() && pass_on();
  moved = router_.poll() || moved;
  while (const Transfer *inner = passed_.pop_front()) {
    Message &message = *static_cast<Message *>(inner->owner);
    if (message.is_send || !message.is_staged() || inner->state != COHORT_TRANSFER_DONE) {
      finish(message);
      continue;
    }
    delivering_.push_back(message);
    message.start_copy(std::min(inner->message_bytes, inner->bytes));
  }
  while (!delivering_.is_empty() && delivering_.front()->is_copy_done()) finish(*delivering_.front());
  return moved;
}

void GpuPort::finish(Message &message) noexcept {
  Transfer &outer = message.outer;
  outer.peer = message.inner.peer;
  outer.tag = message.inner.tag;
  outer.message_bytes = message.inner.message_bytes;
  outer.complete(message.inner.state);
  delete &message;
}

void GpuPort::cancel(Transfer &receive) {
  // A receive whose message has arrived is past cancelling, and only the router can tell.
  pass_on();
  insist();
  pass_on();
  if (receive.holder != this) return router_.cancel(receive);
  Message &message = *static_cast<Message *>(receive.place);
  if (message.is_passed) return router_.cancel(message.inner);
  message.inner.state = COHORT_TRANSFER_CANCELLED;
  finish(message);
}

bool GpuPort::abandon(Transfer &transfer) noexcept {
  if (transfer.holder != this) return router_.abandon(transfer);
  const std::unique_ptr<Message> message(static_cast<Message *>(transfer.place));
  const bool is_released = router_.abandon(message->inner);
  const bool is_staged = message->is_staged();
  if (!is_released) message->staging.abandon();
  transfer.state = COHORT_TRANSFER_CANCELLED;
  transfer.holder = nullptr;
  return is_released || is_staged;
}

// A receive that is still queued comes before the probe, and may be the one to take the message.
const Envelope *GpuPort::probe(int from, int tag) {
  pass_on();
  const Envelope *message = router_.probe(from, tag);
  return message != nullptr && !has_queued_receive_for(message->source, message->tag) ? message : nullptr;
}

bool GpuPort::has_receive_for(int source, int tag) const {
  return router_.has_receive_for(source, tag) || has_queued_receive_for(source, tag);
}

bool GpuPort::has_queued_receive_for(int source, int tag) const {
  for (const Message *message = queued_.front(); message != nullptr; message = queued_.after(*message)) {
    const Transfer &inner = message->inner;
    if (!message->is_send && inner.context == Context::user && takes(inner.peer, inner.tag, source, tag)) return true;
  }
  return false;
}

}  // namespace cohort::messages
