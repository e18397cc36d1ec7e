#include "exchange/incoming.hpp"

namespace cohort::exchange {

using messages::Envelope;

void Incoming::prepare(const Leg &leg, bool may_store) {
  leg_ = &leg;
  cursor_ = MessageCursor(leg.in);
  arrived_ = written_rest_ = 0;
  sender_ = Sender::unheard;
  may_store_ = may_store;
  has_all_ = is_done_ = false;
  const Part &part = leg.in.parts[0];
  in_array_ = may_store && leg.in.is_one_run() && !part.field->folds() ? part.start_in(part.field->to) : nullptr;
}

void Incoming::prepare_packed(const Leg &leg, std::byte *packed, int device) {
  prepare(leg, false);
  transfer_.device = leg.in.bytes != 0 ? device : COHORT_NO_DEVICE;
  on_device_ = transfer_.device != COHORT_NO_DEVICE ? packed : nullptr;
  if (on_device_ == nullptr) in_array_ = packed;
}

std::span<const std::byte> Incoming::chunks_for_device() {
  if (on_device_ == nullptr || arrived_ == 0) return {};
  return {buffer(), arrived_};
}

std::byte *Incoming::buffer() { return in_array_ != nullptr ? in_array_ : memory_.reserve(leg_->in.bytes); }

void Incoming::post(messages::Router &router, bool is_unattended, IntrusiveList<messages::Transfer> &completions) {
  addressing_.address(transfer_, *leg_);
  const bool has_envelope = transfer_.context == messages::Context::exchange;
  transfer_.sink = has_envelope ? this : nullptr;
  transfer_.buffer = is_unattended || !has_envelope ? buffer_for_transfer() : nullptr;
  transfer_.bytes = transfer_.message_bytes = leg_->in.bytes;
  transfer_.is_unattended = is_unattended;
  transfer_.completions = &completions;
  transfer_.owner = this;
  has_envelope || transfer_.bytes != 0 ? router.recv(transfer_) : transfer_.complete();
}

void Incoming::take_snapshot() {
  MessageCursor(leg_->out).pack(buffer(), leg_->out.bytes);
  arrived_ = leg_->in.bytes;
  has_all_ = true;
}

inline void Incoming::check(const Envelope &part) {
  if (!messages::signatures_agree(part.signature, transfer_.signature)) [[unlikely]]
    addressing_.raise_mismatch(*leg_, part.signature);
  if (part.bytes > leg_->in.bytes - arrived_ - written_rest_) [[unlikely]]
    addressing_.raise_wrong_size(*leg_, arrived_ + written_rest_ + part.bytes);
  sender_ = (part.signature & messages::sender_is_unattended) != 0 ? Sender::is_unattended : Sender::attends;
}

bool Incoming::take_chunk(const Envelope &chunk, const std::byte *data) {
  check(chunk);
  // Scattered stores would hold up the loads, and this rank's next chunk will be written to the same lines.
  if (chunk.bytes > line_bytes) prepare_to_write(data, chunk.bytes);
  may_store_ ? cursor_.unpack(data, chunk.bytes) : copy_bytes(buffer() + arrived_, data, chunk.bytes);
  arrived_ += chunk.bytes;
  return arrived_ + written_rest_ == leg_->in.bytes;
}

void *Incoming::buffer_for_rest(const Envelope &rest) {
  check(rest);
  if (arrived_ + rest.bytes != leg_->in.bytes) addressing_.raise_wrong_size(*leg_, arrived_ + rest.bytes);
  return buffer_for_transfer() + arrived_;
}

bool Incoming::note_written_rest(size_t bytes) noexcept {
  written_rest_ = bytes;
  return arrived_ + written_rest_ == leg_->in.bytes;
}

void Incoming::allow() {
  may_store_ = true;
  catch_up();
}

void Incoming::conclude() {
  if (transfer_.sink == nullptr && transfer_.message_bytes != leg_->in.bytes)
    addressing_.raise_wrong_size(*leg_, transfer_.message_bytes);
  arrived_ = leg_->in.bytes;
  has_all_ = true;
  if (may_store_) catch_up();
}

void Incoming::catch_up() {
  const size_t stored = cursor_.position();
  if (stored != arrived_ && in_array_ == nullptr) cursor_.unpack(buffer() + stored, arrived_ - stored);
  is_done_ = has_all_;
}

bool Incoming::abandon(messages::Router &router) noexcept {
  const bool is_released = router.abandon(transfer_);
  if (!is_released) memory_.quarantine();
  return is_released;
}

}  // namespace cohort::exchange
