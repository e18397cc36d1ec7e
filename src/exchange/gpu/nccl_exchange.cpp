#include "exchange/gpu/nccl_exchange.hpp"

#include <map>

#include "support/hash.hpp"

namespace cohort::exchange {

void NcclExchange::begin(std::span<const Field> fields, const Placement &placement, Caller caller) {
  caller_ = caller;
  placement_ = placement;
  messages_.make(fields);
}

void NcclExchange::release() noexcept {
  stager_.release();
  packer_.release();
  messages_.release();
}

progress::Task NcclExchange::warm_up() {
  if (packer_.prepare(messages_, placement_, route_.device(), true, false)) co_return;
  co_await route_.wait_until_drained();
  packer_.prepare(messages_, placement_, route_.device(), true, true);
}

// Exchanges of different patterns may be recorded in any order.
cohort_signature_t NcclExchange::signature(uint64_t sequence) const {
  const std::span<const Field> fields = messages_.fields();
  if (const Field &field = fields[0]; fields.size() == 1) {
    return {
        .sequence = sequence,
        .count = field.item_bytes / field.element_size,
        .element_size = static_cast<uint32_t>(field.element_size),
        .root = static_cast<int32_t>(field.graph->number()),
        .counts_digest = field.sequence + static_cast<uint32_t>(field.plan << 16),
        .collective = field.direction == Direction::forward ? progress::exchange_kind : progress::exchange_back_kind,
        .dtype = static_cast<uint8_t>(field.type_kind),
        .op = static_cast<uint16_t>(field.operator_kind)};
  }
  std::map<uint64_t, Signature> by_pattern;
  for (const Field &field : fields) by_pattern[field.graph->number()].add(field);
  uint64_t digest = 0;
  for (const auto &[number, of_pattern] : by_pattern) digest = mix(mix(digest, number), of_pattern.bits());
  return {sequence, digest, static_cast<uint32_t>(fields.size()), 0, 0, progress::exchanges_kind, 0, 0};
}

progress::Task NcclExchange::run(collectives::Runner *checker, uint64_t sequence) {
  // NCCL's messages have no envelopes, so the ranks compare their calls first.
  if (checker != nullptr) {
    collectives::Call barrier = collectives::internal_barrier(signature(sequence));
    barrier.is_on_host = true;
    co_await checker->run(barrier);
  }
  if (messages_.bytes() == 0) co_return;
  progress::Task rest = placement_.is_all_on(route_.device()) ? run_on_gpu(sequence) : run_through_host(sequence);
  co_await rest;
}

progress::Task NcclExchange::run_on_gpu(uint64_t sequence) {
  co_await warm_up();
  route_.keep_while_in_use(packer_.memory());
  using Join = collectives::DeviceRoute::Join;
  co_await route_.run_in_order(launch(), sequence, caller_ == Caller::may_leave ? Join::later : Join::at_once);
}

progress::Task NcclExchange::launch() {
  packer_.pack(route_.own_stream());
  co_await carry(packer_.buffer());
  packer_.unpack(route_.own_stream());
}

progress::Task NcclExchange::run_through_host(uint64_t sequence) {
  dependencies_.set(placement_, route_.given_stream());
  co_await progress::until([&] { return dependencies_.is_open(); });
  co_await stager_.prepare(route_.device());
  co_await stager_.pack();
  co_await stager_.upload_sends();
  route_.keep_while_in_use(stager_.device_memory());
  co_await route_.run_in_order(carry(stager_.on_device().data), sequence);
  co_await route_.wait_for_own_stream();
  co_await stager_.download_receives();
  co_await stager_.unpack();
}

// The link only notes transfers until it is polled, so these are one NCCL group. It leaves out the empty ones.
progress::Task NcclExchange::carry(std::byte *buffer) {
  progress::Link &nccl = *route_.nccl();
  transfers_.clear();
  transfers_.reserve(2 * messages_.legs().size());
  for (const Leg &leg : messages_.legs()) {
    if (messages_.is_own(leg)) continue;
    for (const Side side : {Side::in, Side::out}) {
      cohort_transfer_t &transfer = transfers_.emplace_back();
      transfer.buffer = buffer + messages_.offset(leg, side);
      transfer.bytes = PackedMessages::message(leg, side).bytes;
      transfer.peer = leg.rank;
      transfer.memory = COHORT_MEMORY_DEVICE;
      transfer.stream = route_.own_stream().handle;
      transfer.state = COHORT_TRANSFER_PENDING;
      side == Side::out ? nccl.send(transfer) : nccl.recv(transfer);
    }
  }
  co_await progress::until([&] { return nccl.advance(); });
}

}  // namespace cohort::exchange
