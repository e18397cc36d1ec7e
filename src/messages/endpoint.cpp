#include "messages/endpoint.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "support/quarantine.hpp"

namespace cohort::messages {
namespace {

using Kind = progress::Engine::Kind;

// Only a refusal leaves the router as it was.
bool is_refusal(const Error &error) { return !breaks_group(error.result()) && error.result() != COHORT_ERR_MEMORY; }

template <class Condition>
progress::Task wait_for(Condition is_done) {
  co_await progress::until(is_done);
}

}  // namespace

// The two transfers of one call.
class Endpoint::Transfers {
 public:
  Transfers(Endpoint &endpoint, const SendRecv &call)
      : port_(*endpoint.port_),
        envelope_(call.envelope),
        element_size_(call.element_size),
        receives_(call.receives()) {}
  Transfers(const Transfers &) = delete;
  ~Transfers() {
    if (!are_done()) [[unlikely]]
      abandon();
    if (copy_ != nullptr) [[unlikely]]
      pool::release(copy_, out.bytes);
  }

  // A failure that is no refusal breaks the group.
  void start(Endpoint &endpoint, const SendRecv &call) {
    bool has_sent = false;
    try {
      if (call.sends()) start_send(endpoint, call);
      has_sent = call.sends();
      if (!receives_) return;
      in.buffer = call.recv;
      in.bytes = call.recv_bytes;
      in.peer = call.from;
      in.tag = call.tag;
      port_.recv(in);
    } catch (...) {
      const Error error = current_error();
      // A message that is partly sent can't be taken back.
      if (is_refusal(error) && !has_sent) throw;
      abandon();
      throw Error(endpoint.engine_.break_with(error));
    }
  }

  bool are_done() const { return !in.is_pending() && !out.is_pending(); }

  void abandon() noexcept {
    port_.abandon(in);
    if (!port_.abandon(out)) quarantine(std::exchange(copy_, nullptr));
  }

  // Once they are done: fills in the envelope, and throws what is wrong with the message.
  void conclude() const {
    if (!receives_) return;
    if (in.state == COHORT_TRANSFER_CANCELLED)
      fail(COHORT_ERR_CANCELLED, "the receive was cancelled before a message came");
    if (in.message_bytes <= in.bytes)
      return report({in.peer, in.tag, Context::user, in.message_bytes}, element_size_, envelope_);
    const size_t count = in.message_bytes / element_size_;
    if (envelope_ != nullptr) *envelope_ = {in.peer, in.tag, count};
    fail(COHORT_ERR_TRUNCATED, "rank ", in.peer, " sent ", count, " elements (", in.message_bytes, " bytes) with tag ",
         in.tag, ", but the receive has room for ", in.bytes / element_size_);
  }

  Transfer out, in;

 private:
  void start_send(const Endpoint &endpoint, const SendRecv &call) {
    out.buffer = const_cast<void *>(call.send);
    out.bytes = call.send_bytes;
    out.peer = call.to;
    out.tag = call.tag;
    if (call.is_in_place()) [[unlikely]] {
      // The port for GPUs makes the copy itself, once the program's work on the buffer has run.
      out.is_overwritten = endpoint.gpu_port_.has_value();
      if (!out.is_overwritten) out.buffer = copy_ = std::memcpy(pool::allocate(out.bytes), call.send, out.bytes);
    }
    port_.send(out);
  }

  Port &port_;
  cohort_envelope_t *envelope_;
  size_t element_size_;
  bool receives_;
  void *copy_ = nullptr;  // of what a call in place sends
};

class Endpoint::ParkedRequest final : public progress::Request {
 public:
  ParkedRequest(Endpoint &endpoint, const SendRecv &call, bool can_cancel)
      : transfers(endpoint, call), endpoint_(endpoint), can_cancel_(can_cancel) {}

  void abandon() noexcept override { transfers.abandon(); }

  bool cancel() override {
    if (!can_cancel_ || !is_pending()) return can_cancel_;
    try {
      endpoint_.port_->cancel(transfers.in);
    } catch (...) {
      endpoint_.engine_.break_with(current_error());
    }
    return true;
  }

  void conclude() noexcept {
    try {
      transfers.conclude();
    } catch (...) {
      failure = current_error();
    }
  }

  Transfers transfers;

 private:
  Endpoint &endpoint_;
  bool can_cancel_;
};

void Endpoint::run_fully(const SendRecv &call, const progress::MessageNote &message) {
  if (call.to == rank_) [[unlikely]]
    refuse_unawaited_sends_to_self({&call, 1});
  Transfers transfers(*this, call);
  transfers.start(*this, call);
  engine_.thread().keep_moving();
  const auto are_done = [&] { return transfers.are_done(); };
  bool is_done = false;
  try {
    engine_.require_unbroken();
    is_done = spin_until(are_done);
  } catch (...) {
    transfers.abandon();
    raise_breakage();
  }
  if (!is_done) {
    progress::Request request;
    request.message = message;
    try {
      request.task = wait_for(are_done);
    } catch (...) {
      raise_breakage();
    }
    progress::run_blocking(engine_, Kind::message, request);
  }
  transfers.conclude();
}

std::unique_ptr<progress::Request> Endpoint::start_fully(const SendRecv &call, const progress::MessageNote &message,
                                                         bool is_unattended) {
  engine_.history().note(message);
  std::unique_ptr<ParkedRequest> request;
  try {
    if (!call.sends() && !call.receives()) return std::make_unique<progress::Request>();
    request = std::make_unique<ParkedRequest>(*this, call, message.to == COHORT_NO_RANK);
  } catch (...) {
    raise_breakage();  // The send may have started.
  }
  Transfers &transfers = request->transfers;
  transfers.out.is_unattended = transfers.in.is_unattended = is_unattended;
  request->message = message;
  try {
    transfers.start(*this, call);
  } catch (...) {
    request->failure = current_error();
    return request;
  }
  if (transfers.are_done()) {
    request->conclude();
    return request;
  }
  transfers.out.completions = transfers.in.completions = &completions_;
  transfers.out.owner = transfers.in.owner = request.get();
  engine_.park(*request);
  return request;
}

void Endpoint::refuse_unawaited_sends_to_self(std::span<const SendRecv> calls) const {
  if (std::ranges::none_of(calls, [&](const SendRecv &call) { return call.to == rank_; })) return;
  pool::Vector<int> tags;  // of the receives among them that could take such a message
  for (const SendRecv &call : calls) {
    if (call.from == rank_ || call.from == COHORT_ANY_RANK) tags.push_back(call.tag);
  }
  std::ranges::sort(tags);
  if (std::ranges::binary_search(tags, COHORT_ANY_TAG)) return;
  for (const SendRecv &call : calls) {
    if (call.to != rank_ || std::ranges::binary_search(tags, call.tag) || port_->has_receive_for(rank_, call.tag))
      continue;
    fail(COHORT_ERR_STATE, "a send to oneself would wait for ever; give it a request, or start the receive first");
  }
}

std::optional<Envelope> Endpoint::probe(int from, int tag, bool waits) {
  std::optional<Envelope> found;
  const auto look = [&] {
    try {
      if (const Envelope *message = port_->probe(from, tag)) found = *message;
    } catch (...) {
      throw progress::as_breakage(current_error());
    }
    return found.has_value();
  };
  if (waits) {
    progress::Request request;
    request.message = {progress::MessageNote::probes, from, tag};
    request.task = wait_for(look);
    progress::run_blocking(engine_, Kind::message, request);
  } else {
    try {
      look();
    } catch (const Error &error) {
      engine_.break_with(error);
    }
    // A program that probes in a loop is waiting, and must hear if the group breaks.
    if (!found) progress::pause_between_polls(engine_);
    engine_.require_unbroken();
  }
  return found;
}

void Endpoint::raise_breakage() { throw Error(engine_.break_with(current_error())); }

void Endpoint::raise_split_element(const Envelope &message, size_t element_size) {
  fail(COHORT_ERR_TRUNCATED, "rank ", message.source, " sent ", message.bytes, " bytes with tag ", message.tag,
       ", which end inside an element of ", element_size, " bytes; use the same type on both sides");
}

void Endpoint::poll() {
  gpu_port_ ? gpu_port_->poll() : router_.poll();
  finish_requests();
}

void Endpoint::insist() {
  if (gpu_port_) gpu_port_->insist();
  router_.insist();
  finish_requests();
}

void Endpoint::serve_peers() noexcept {
  try {
    if (router_.is_wanted()) router_.insist();
  } catch (...) {
    engine_.break_with(current_error());
  }
}

std::vector<progress::MessageNote> Endpoint::unmatched_messages(int from) {
  using progress::MessageNote;
  std::vector<Envelope> messages;
  try {
    messages = router_.unexpected_messages();
  } catch (...) {
    raise_breakage();
  }
  std::set<std::pair<int, int>> seen;
  std::vector<MessageNote> notes;
  for (const Envelope &message : messages) {
    if (message.context == Context::schedule || (from != COHORT_ANY_RANK && message.source != from)) continue;
    const int tag = message.context == Context::user   ? message.tag
                    : message.context == Context::plan ? MessageNote::plan_tag
                                                       : MessageNote::exchange_tag;
    if (seen.emplace(message.source, tag).second) notes.push_back({.from = message.source, .tag = tag});
  }
  return notes;
}

void Endpoint::finish_requests() noexcept {
  while (const Transfer *transfer = completions_.pop_front()) {
    auto &request = *static_cast<ParkedRequest *>(transfer->owner);
    if (!request.transfers.are_done()) continue;
    request.transfers.in.unlink();
    request.transfers.out.unlink();
    request.conclude();
    engine_.finish_parked(request);
  }
}

}  // namespace cohort::messages
