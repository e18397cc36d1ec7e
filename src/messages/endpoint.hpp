// A rank's point-to-point calls in one group, and their requests.
#pragma once

#include <bit>
#include <memory>
#include <span>

#include "messages/gpu_port.hpp"
#include "messages/router.hpp"
#include "messages/send_recv.hpp"
#include "progress/waiting.hpp"

namespace cohort::messages {

// A request is parked in the engine, and ends when its transfers turn up in the completion list. So a poll costs what
// has happened, however many requests are pending.
class Endpoint final : public progress::Driver {
 public:
  // `link` connects the whole group.
  Endpoint(progress::Engine &engine, progress::Link &link, int rank, int size)
      : engine_(engine), router_(link, rank, size), rank_(rank) {}

  Router &router() { return router_; }
  // From now on a buffer may lie on a GPU.
  void use_gpus(const gpu::Binding &binding) { port_ = &gpu_port_.emplace(engine_, router_, binding); }
  GpuPort &gpu_port() { return *gpu_port_; }
  Port &port() { return *port_; }

  [[gnu::always_inline]] void run(SendRecv &call) {
    const progress::MessageNote message{call.to, call.from, call.tag};
    send_at_once(call);
    engine_.history().note(message);
    if (call.sends()) return run_fully(call, message);
    // Here it overlaps with the wait.
    keep_moving();
    if (!call.receives()) return;
    Envelope wanted{call.from, call.tag, Context::user, call.recv_bytes};
    receive_at_once(wanted, call.recv) ? report(wanted, call.element_size, call.envelope) : run_fully(call, message);
  }
  // `is_unattended` is false where the caller goes on to wait for it, as a blocking batch does.
  [[gnu::always_inline]] std::unique_ptr<progress::Request> start(SendRecv call, bool is_unattended) {
    const progress::MessageNote message{call.to, call.from, call.tag};
    send_at_once(call);
    return start_fully(call, message, is_unattended);
  }

  // As the thread's. Throws if another of the group's requests fails meanwhile.
  void keep_moving() {
    engine_.thread().keep_moving();
    engine_.require_unbroken();
  }

  // As the router's. Both break the group if they throw.
  [[gnu::always_inline]] bool send_at_once(int receiver, Context context, int tag, const void *data, size_t bytes) {
    try {
      return !gpu_port_ && router_.send_at_once(receiver, context, tag, data, bytes);
    } catch (...) {
      raise_breakage();
    }
  }
  [[gnu::always_inline]] bool receive_at_once(Envelope &wanted, void *buffer) {
    try {
      return !gpu_port_ && !engine_.thread().has_requests() &&
             router_.receive_at_once(wanted, buffer, progress::patience() / 4);
    } catch (...) {
      raise_breakage();
    }
  }

  // For calls with no request, which wait together. Whether a send to oneself would ever end depends on buffering, so
  // one that has no receive is refused at any size.
  void refuse_unawaited_sends_to_self(std::span<const SendRecv> calls) const;

  // The message that such a receive would take.
  std::optional<Envelope> probe(int from, int tag, bool waits);
  // Fills in the program's envelope, which may be NULL. Throws COHORT_ERR_TRUNCATED if the message ends inside an
  // element.
  static void report(const Envelope &message, size_t element_size, cohort_envelope_t *envelope) {
    const bool is_power_of_two = (element_size & (element_size - 1)) == 0;
    const size_t count =
        is_power_of_two ? message.bytes >> std::countr_zero(element_size) : message.bytes / element_size;
    if (envelope != nullptr) *envelope = {message.source, message.tag, count};
    if (count * element_size != message.bytes) [[unlikely]]
      raise_split_element(message, element_size);
  }

  // Polls for a short while, which is all that most messages need. Says whether `is_done` came true.
  template <class Condition>
  bool spin_until(Condition is_done) {
    // Other requests must not be kept waiting, and this call may depend on them.
    const unsigned most_polls = engine_.thread().has_requests() ? 0 : progress::patience() / 2;
    for (unsigned polls = 0; !is_done();) {
      if (polls++ == most_polls) return false;
      if (gpu_port_ ? gpu_port_->poll() : router_.poll()) {
        polls = 0;
      } else {
        relax();
      }
    }
    return true;
  }

 private:
  class Transfers;
  class ParkedRequest;

  // Takes the send out of the call if it could.
  [[gnu::always_inline]] void send_at_once(SendRecv &call) {
    if (call.sends() && !call.is_in_place() &&
        send_at_once(call.to, Context::user, call.tag, call.send, call.send_bytes))
      call.to = COHORT_NO_RANK;
  }
  void run_fully(const SendRecv &call, const progress::MessageNote &message);
  std::unique_ptr<progress::Request> start_fully(const SendRecv &call, const progress::MessageNote &message,
                                                 bool is_unattended);
  [[noreturn]] void raise_breakage();
  [[noreturn]] static void raise_split_element(const Envelope &message, size_t element_size);

  void poll() override;
  void insist() override;
  void serve_peers() noexcept override;
  std::vector<progress::MessageNote> unmatched_messages(int from) override;
  bool has_unmatched_receive(int from, int tag) const override { return port_->has_receive_for(from, tag); }
  void finish_requests() noexcept;

  progress::Engine &engine_;
  Router router_;
  std::optional<GpuPort> gpu_port_;
  Port *port_ = &router_;
  IntrusiveList<Transfer> completions_;
  int rank_;
};

}  // namespace cohort::messages
