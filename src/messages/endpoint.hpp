// A rank's point-to-point calls in one group, and their requests.
#pragma once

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
  void use_gpus(const gpu::Binding &binding) { port_ = &gpu_port_.emplace(router_, binding); }
  Port &port() { return *port_; }

  void run(const SendRecv &call);
  // `is_unattended` is false where the caller goes on to wait for it, as a blocking batch does.
  std::unique_ptr<progress::Request> start(const SendRecv &call, bool is_unattended);
  // For calls with no request, which wait together. Whether a send to oneself would ever end depends on buffering, so
  // one that has no receive is refused at any size.
  void refuse_unawaited_sends_to_self(std::span<const SendRecv> calls) const;

  // The message that such a receive would take.
  std::optional<Envelope> probe(int from, int tag, bool waits);
  // Fills in the program's envelope, which may be NULL. Throws COHORT_ERR_TRUNCATED if the message ends inside an
  // element.
  static void report_probed(const Envelope &message, size_t element_size, cohort_envelope_t *envelope);

  // Polls for a short while, which is all that most messages need. Says whether `is_done` came true.
  template <class Condition>
  bool spin_until(Condition is_done) {
    // Other requests must not be kept waiting, and this call may depend on them.
    const unsigned most_polls = engine_.thread().has_requests() ? 0 : progress::patience() / 2;
    for (unsigned polls = 0; !is_done();) {
      if (polls++ == most_polls) return false;
      if (port_->poll()) {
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

  void poll() override;
  void insist() override;
  void serve_peers() noexcept override;
  void finish_requests() noexcept;

  progress::Engine &engine_;
  Router router_;
  std::optional<GpuPort> gpu_port_;
  Port *port_ = &router_;
  IntrusiveList<Transfer> completions_;
  int rank_;
};

}  // namespace cohort::messages
