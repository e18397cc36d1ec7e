#include "exchange/gpu/routed_exchange.hpp"

namespace cohort::exchange {

void RoutedExchange::begin(std::span<const Field> fields, const Placement &placement, const gpu::Stream &given,
                           Caller caller) {
  caller_ = caller;
  placement_ = placement;
  messages_.make(fields);
  dependencies_.set(placement_, given);
  turn_ = turns_.taken++;
}

progress::Task RoutedExchange::run(progress::Request &request) {
  co_await progress::until([&] { return turns_.ended == turn_ && dependencies_.is_open(); });
  progress::Task rest = placement_.devices().empty() ? run_on_host(request) : run_on_gpus(request);
  co_await rest;
}

progress::Task RoutedExchange::run_on_host(progress::Request &request) {
  is_on_host_ = true;
  // A caller that waits starts no other exchange meanwhile, and for any other all messages leave at the start.
  on_host_.start(messages_.fields(), caller_ == Caller::may_leave);
  ++turns_.ended;
  co_await progress::until([&] {
    while (on_host_.advance() && !on_host_.is_done()) router_.poll();
    request.message.from = on_host_.laggard();
    return on_host_.is_done();
  });
}

progress::Task RoutedExchange::run_on_gpus(progress::Request &request) {
  co_await stager_.prepare();
  const int device = placement_.devices()[0];
  using Answer = messages::GpuPort::MpiPermit::Answer;
  bool stays_on_gpu = placement_.is_all_on(device);
  if (stays_on_gpu && !messages_.is_all_own()) {
    // The collectives of a batch start after its exchanges, and the permit has to know of them.
    if (caller_ == Caller::waits) co_await progress::next_poll();
    Answer answer = Answer::undecided;
    co_await progress::until(
        [&] { return (answer = permit_.try_take(port_, device, caller_ == Caller::may_leave)) != Answer::undecided; });
    stays_on_gpu = answer == Answer::granted;
  }
  const gpu::Pointer buffer = stays_on_gpu ? stager_.on_device() : stager_.on_host();
  post_receives(buffer);
  progress::Task step = stays_on_gpu ? stager_.pack_on_device() : stager_.pack();
  co_await step;
  start_sends(buffer);
  ++turns_.ended;

  co_await progress::until([&] { return (request.message.from = conclude_receives()) == COHORT_NO_RANK; });
  step = stays_on_gpu ? stager_.unpack_on_device() : stager_.unpack();
  co_await step;
  co_await progress::until([&] { return (request.message.from = unfinished_send()) == COHORT_NO_RANK; });
}

void RoutedExchange::post_receives(gpu::Pointer buffer) {
  const std::span<const Leg> legs = messages_.legs();
  while (peers_.size() < legs.size()) peers_.emplace_back(addressing_);
  count_ = legs.size();
  received_count_ = sent_count_ = 0;
  for (size_t i = 0; i < count_; ++i) {
    if (messages_.is_own(legs[i])) continue;
    const gpu::Pointer place = buffer + messages_.offset(legs[i], Side::in);
    peers_[i].in.prepare_packed(legs[i], place.data, place.device);
    peers_[i].in.post(router_, caller_ == Caller::may_leave, received_);
  }
}

// Each rank begins with the one after itself, so that they don't all send to one at a time.
void RoutedExchange::start_sends(gpu::Pointer buffer) {
  const std::span<const Leg> legs = messages_.legs();
  const auto first =
      static_cast<size_t>(std::ranges::upper_bound(legs, addressing_.rank(), {}, &Leg::rank) - legs.begin());
  for (size_t step = first; step < first + count_; ++step) {
    const Leg &leg = legs[step % count_];
    if (messages_.is_own(leg) || (leg.out.bytes == 0 && !addressing_.has_envelopes(leg.rank))) continue;
    messages::Transfer &transfer = peers_[step % count_].out;
    addressing_.address(transfer, leg);
    if (caller_ == Caller::may_leave) transfer.signature |= messages::sender_is_unattended;
    transfer.buffer = buffer.data + messages_.offset(leg, Side::out);
    transfer.bytes = leg.out.bytes;
    transfer.device = leg.out.bytes != 0 ? buffer.device : gpu::none;
    router_.send(transfer);
  }
}

int RoutedExchange::conclude_receives() {
  while (const messages::Transfer *transfer = received_.pop_front()) {
    Incoming &in = *static_cast<Incoming *>(transfer->owner);
    stager_.upload(messages_.offset(in.leg(), Side::in), in.chunks_for_device());
    in.conclude();
  }
  for (; received_count_ < count_; ++received_count_) {
    const Leg &leg = messages_.legs()[received_count_];
    if (!messages_.is_own(leg) && !peers_[received_count_].in.has_all()) return leg.rank;
  }
  return COHORT_NO_RANK;
}

int RoutedExchange::unfinished_send() {
  while (sent_count_ < count_ && !peers_[sent_count_].out.is_pending()) ++sent_count_;
  return sent_count_ < count_ ? messages_.legs()[sent_count_].rank : COHORT_NO_RANK;
}

void RoutedExchange::release() noexcept {
  if (std::exchange(is_on_host_, false)) on_host_.release();
  bool is_released = true;
  for (size_t i = std::min(received_count_, sent_count_); i < count_; ++i) {
    is_released = peers_[i].in.abandon(router_) && is_released;
    is_released = router_.abandon(peers_[i].out) && is_released;
  }
  count_ = 0;
  if (!is_released) stager_.quarantine();
  stager_.release();
  permit_.release();
  messages_.release();
}

}  // namespace cohort::exchange
