#include "batch/batch.hpp"

#include <map>

#include "batch/gpu_batch.hpp"
#include "exchange/exchanger.hpp"
#include "messages/endpoint.hpp"
#include "support/timing.hpp"

namespace cohort::batch {
namespace {

using Kind = progress::Engine::Kind;

}  // namespace

Batch::Batch() = default;
Batch::~Batch() = default;

void Batch::clear() {
  count_ = 0;
  digest_ = places_ = 0;
  is_collective_ = false;
  layouts_.clear();
  fusion_.derived().clear();
  messages_.clear();
  fields_.clear();
  parts_.clear();
  failure_.reset();
}

void Batch::raise_request() {
  fail(COHORT_ERR_ARGUMENT, "a call in a batch has no request of its own; pass NULL, and give one to cohort_batch_end");
}

void Batch::refuse(const char *function) {
  if (!failure_) {
    failure_ = current_error();  // in case there is no memory for more words
    failure_ =
        Error(failure_->result(), concat("call ", count_ + messages_.size() + fields_.size() + 1, " of the batch, ",
                                         function, ", was refused, so none runs: ", failure_->what()));
  }
  throw;
}

void Batch::prepare(group::Group &group, bool as_plan) {
  if (failure_) throw Error(*failure_);
  const bool is_fully_digested = messages_.empty() && layouts_.empty() && fusion_.derived().is_empty();
  uint64_t uses = mix(digest_, places_);
  for (const exchange::Field &field : fields_) {
    uses = mix(uses, digest_of(std::array<uint64_t, 5>{field.graph->number(), reinterpret_cast<uintptr_t>(field.from),
                                                       reinterpret_cast<uintptr_t>(field.to), field.item_bytes,
                                                       static_cast<uint64_t>(field.direction)}));
  }
  if (!is_fully_digested || last_checked_ != uses) {
    independence_.require(calls(), fusion_.derived(), messages_, fields_, group.rank(), group.size());
    if (is_fully_digested) last_checked_ = uses;
  }
  fusion_.prepare(group, calls(), digest_);
  if (group.devices() == nullptr) return;
  if (on_devices_ == nullptr) on_devices_ = std::make_unique<DeviceBatch>(group, fusion_);
  on_devices_->prepare(calls(), as_plan ? messages() : std::span<const messages::SendRecv>(), digest_);
}

// Exchanges of different patterns may be recorded in any order.
uint64_t Batch::digest_of_all() const {
  std::map<uint64_t, exchange::Signature> by_pattern;
  for (const exchange::Field &field : fields_) by_pattern[field.graph->number()].add(field);
  uint64_t digest = digest_;
  for (const auto &[number, signature] : by_pattern) digest = mix(mix(digest, number), signature.shape());
  return digest;
}

exchange::GpuExchanger *Batch::gpu_exchanger(group::Group &group) const {
  return fields_.empty() ? nullptr : group.exchanger().gpus();
}

void Batch::leave_devices() { on_devices_.reset(); }

progress::Task Batch::start_collectives(group::Group &group, uint64_t sequence) {
  if (on_devices_ != nullptr) return on_devices_->start(sequence);
  group.engine().history().note(progress::batch_signature(sequence, count_, digest_));
  return fusion_.run_in_turn(group, sequence);
}

void Batch::start_parts(group::Group &group, uint64_t sequence, bool is_unattended) {
  progress::Engine &engine = group.engine();
  parts_.reserve(messages_.size() + 2);
  for (const messages::SendRecv &exchange : messages_) {
    if (!exchange.receives() && exchange.envelope != nullptr) *exchange.envelope = messages::empty_envelope;
    if (!exchange.sends() && !exchange.receives()) continue;
    parts_.push_back(group.endpoint().start(exchange, is_unattended));
    engine.require_unbroken();
  }
  if (!fields_.empty()) {
    parts_.push_back(group.exchanger().start(fields_, is_unattended));
    engine.require_unbroken();
  }
  if (fusion_.is_empty()) return;
  progress::Request &request = *parts_.emplace_back(std::make_unique<progress::Request>());
  request.task = start_collectives(group, sequence);
  engine.submit(request, Kind::collective);
  engine.require_unbroken();
}

progress::Task Batch::finish_parts(progress::Request &whole) {
  for (const std::unique_ptr<progress::Request> &part : parts_) co_await until_done(*part, whole);
  for (const std::unique_ptr<progress::Request> &part : parts_) part->raise_failure();
}

void end_batch(group::Group &group, progress::Request **request) {
  Recorder::Lease lease = Recorder::of(group).close();
  Batch &batch = *lease;
  progress::Engine &engine = group.engine();
  engine.require_unbroken();
  engine.move_to_this_thread();
  const uint64_t sequence = batch.is_collective() ? group.next_sequence() : 0;
  batch.prepare(group, false);

  if (request == nullptr && !batch.fields().empty() && batch.messages().empty() && batch.calls().empty())
    return group.exchanger().run(batch.fields());
  const bool has_messages = !batch.messages().empty() || !batch.fields().empty();
  if (!has_messages && batch.calls().empty()) return engine.thread().keep_moving();
  if (batch.on_devices() != nullptr) batch.on_devices()->admit(!batch.messages().empty());
  if (exchange::GpuExchanger *gpus = batch.gpu_exchanger(group)) gpus->admit(batch.fields());
  if (request == nullptr) {
    if (!has_messages && batch.run_directly(group, sequence)) return;
    group.endpoint().refuse_unawaited_sends_to_self(batch.messages());
  }

  std::unique_ptr<progress::Request> whole;
  try {
    whole = std::make_unique<progress::Request>();
    whole->task =
        keeping(std::move(lease), has_messages ? batch.finish_parts(*whole) : batch.start_collectives(group, sequence));
    if (has_messages) batch.start_parts(group, sequence, request != nullptr);
  } catch (...) {
    throw Error(engine.break_with(current_error()));  // The other ranks have started.
  }
  const Kind kind = has_messages ? Kind::message : Kind::collective;
  if (request == nullptr) {
    progress::run_blocking(engine, kind, *whole);
    return timing::note_awaited(timing::awaited_of(whole->message.to, whole->message.from));
  }
  engine.submit(*whole, kind);
  *request = group.engine().hand_out(std::move(whole));
}

}  // namespace cohort::batch
