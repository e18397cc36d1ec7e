#include "messages/send_recv.hpp"

#include <cstring>

#include "messages/gpu_link.hpp"
#include "support/spin.hpp"

namespace cohort::messages {
namespace {

using Kind = progress::Engine::Kind;

// The two transfers of an exchange, which it abandons if it ends early.
class Transfers {
 public:
  Transfers(const Endpoint &endpoint, const SendRecv &exchange) : link_(endpoint.link) {
    out_.state = in_.state = COHORT_TRANSFER_DONE;
    const bool is_in_place =
        exchange.sends() && exchange.receives() && exchange.send == exchange.recv && exchange.send_bytes != 0;
    // A group with GPUs has a link that makes the copy itself, once the program's work on the buffer has run.
    if (is_in_place && !endpoint.link_takes_gpu_memory) {
      copy_bytes_ = exchange.send_bytes;
      copy_ = std::memcpy(pool::allocate(copy_bytes_), exchange.send, copy_bytes_);
    }
  }
  Transfers(const Transfers &) = delete;
  ~Transfers() {
    link_.abandon(in_);
    if (link_.abandon(out_) && copy_ != nullptr) pool::release(copy_, copy_bytes_);
  }

  void start(const SendRecv &exchange) {
    if (exchange.sends()) {
      void *buffer = copy_ != nullptr ? copy_ : const_cast<void *>(exchange.send);
      link_.send(out_ = transfer(buffer, exchange.send_bytes, exchange.to, exchange.tag));
    }
    if (!exchange.receives()) return;
    try {
      link_.recv(in_ = transfer(exchange.recv, exchange.recv_bytes, exchange.from, exchange.tag));
    } catch (...) {
      Error error = current_error();
      // A message that is partly sent can't be taken back.
      if (exchange.sends() && !breaks_group(error.result())) error.set_result(COHORT_ERR_ABORTED);
      throw Error(error);
    }
  }

  bool are_done() {
    const bool received = link_.test(in_);
    return link_.test(out_) && received;
  }

  cohort_transfer_t &in() { return in_; }

 private:
  static cohort_transfer_t transfer(void *buffer, size_t bytes, int peer, int tag) {
    return {buffer, bytes, peer, tag, COHORT_LANE_USER, COHORT_MEMORY_HOST, nullptr, COHORT_TRANSFER_PENDING, 0, {}};
  }

  progress::Link &link_;
  cohort_transfer_t out_;
  cohort_transfer_t in_;
  void *copy_ = nullptr;  // of what an exchange in place sends
  size_t copy_bytes_ = 0;
};

void deliver(const SendRecv &exchange, const cohort_transfer_t &in) {
  if (in.state == COHORT_TRANSFER_CANCELLED)
    fail(COHORT_ERR_CANCELLED, "the receive was cancelled before a message came");
  const size_t count = in.message_bytes / exchange.element_size;
  if (exchange.envelope != nullptr) *exchange.envelope = {in.peer, in.tag, count};
  if (in.message_bytes > in.bytes) {
    fail(COHORT_ERR_TRUNCATED, "rank ", in.peer, " sent ", count, " elements (", in.message_bytes, " bytes) with tag ",
         in.tag, ", but the receive has room for ", in.bytes / exchange.element_size);
  }
  if (in.message_bytes != count * exchange.element_size) {
    fail(COHORT_ERR_TRUNCATED, "rank ", in.peer, " sent ", in.message_bytes, " bytes with tag ", in.tag,
         ", which end inside an element of ", exchange.element_size, " bytes; use the same type on both sides");
  }
}

progress::Task carry(const Endpoint &endpoint, const SendRecv exchange, progress::Request &request) {
  Transfers transfers(endpoint, exchange);
  transfers.start(exchange);
  if (exchange.receives()) request.receive = &transfers.in();
  co_await progress::until([&] { return transfers.are_done(); });
  if (exchange.receives()) deliver(exchange, transfers.in());
}

progress::Task finish(Transfers &transfers) {
  co_await progress::until([&] { return transfers.are_done(); });
}

// Starts the transfers and spins briefly, which is all that most small messages need. Says whether they are done.
bool try_at_once(progress::Engine &engine, Transfers &transfers, const SendRecv &exchange) {
  // Other requests must not be kept waiting, and this one may depend on them.
  const unsigned polls = engine.has_requests() ? 0 : progress::patience() / 4;
  try {
    transfers.start(exchange);
    for (unsigned poll = 0; poll < polls; ++poll) {
      if (transfers.are_done()) return true;
      relax();
    }
    return false;
  } catch (const Error &error) {
    if (breaks_group(error.result())) engine.break_with(error);
    throw;
  }
}

progress::MessageNote note(const Endpoint &endpoint, const SendRecv &exchange) {
  const progress::MessageNote message{exchange.to, exchange.from, exchange.tag};
  endpoint.engine.history().note(message);
  return message;
}

}  // namespace

void refuse_unawaited_send_to_self(const Endpoint &endpoint, const SendRecv &exchange) {
  if (exchange.to != endpoint.rank || awaits(exchange.from, exchange.tag, endpoint.rank, exchange.tag)) return;
  for (const progress::Request *request = endpoint.engine.first_message(); request != nullptr;
       request = request->next) {
    const cohort_transfer_t *in = request->receive;
    if (in != nullptr && awaits(in->peer, in->tag, endpoint.rank, exchange.tag)) return;
  }
  fail(COHORT_ERR_STATE, "a send to oneself would wait for ever; give it a request, or start the receive first");
}

void run_send_recv(const Endpoint &endpoint, const SendRecv &exchange) {
  refuse_unawaited_send_to_self(endpoint, exchange);
  const progress::MessageNote message = note(endpoint, exchange);
  const AwaitedMessages awaited;
  Transfers transfers(endpoint, exchange);
  if (!try_at_once(endpoint.engine, transfers, exchange)) {
    progress::Request request;
    request.message = message;
    request.task = finish(transfers);
    progress::run_blocking(endpoint.engine, Kind::message, request);
  }
  if (exchange.receives()) deliver(exchange, transfers.in());
}

progress::Request *start_send_recv(const Endpoint &endpoint, const SendRecv &exchange) {
  auto request = std::make_unique<progress::Request>();
  request->message = note(endpoint, exchange);
  request->link = &endpoint.link;
  request->can_cancel = exchange.receives() && !exchange.sends();
  request->task = carry(endpoint, exchange, *request);
  endpoint.engine.submit(*request, Kind::message);
  return endpoint.engine.hand_out(std::move(request));
}

void cancel_receive(progress::Request &request) {
  if (!request.can_cancel) fail(COHORT_ERR_ARGUMENT, "only a receive can be cancelled; wait for this request");
  if (!request.is_pending()) return;
  try {
    request.link->cancel(*request.receive);
  } catch (...) {
    request.engine->break_with(current_error());
  }
}

}  // namespace cohort::messages
