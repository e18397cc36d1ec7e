// InterNode's transfers on the link, and its sending half.
#include "messages/inter_node.hpp"

#include <cstring>

#include "gpu/device.hpp"
#include "messages/inter_node_parts.hpp"
#include "support/quarantine.hpp"

namespace cohort::messages {
namespace {

// Bounds the time of a poll. Those that are left get their turn in the next.
constexpr int most_tests_per_poll = 16;

// MPI needs a buffer's GPU to be current.
template <class Call>
auto on_device(int device, Call call) {
  if (device == gpu::none) [[likely]]
    return call();
  const gpu::Scope scope(device);
  return call();
}

}  // namespace

InterNode::InterNode(progress::Link &link, Matcher &matcher, int group_size)
    : link_(link),
      matcher_(matcher),
      window_(budget_among(group_size)),
      is_large_group_(group_size >= least_large_group) {}

InterNode::~InterNode() {
  if (at_once_ != nullptr && at_once_->is_linked())
    static_cast<void>(at_once_.release());  // NOLINT(bugprone-unused-return-value)
  while (Operation *operation = in_flight_.pop_front()) {
    if (!link_.abandon(operation->transfer)) quarantine(std::exchange(operation->frame, nullptr));
    delete operation;
  }
  bool are_released = true;
  for (size_t i = 0; i < posted_; ++i)
    are_released = link_.abandon(wildcards_[(oldest_ + i) % wildcard_count]) && are_released;
  if (!are_released) wildcard_memory_.quarantine();
}

// ---- The link's transfers ----

void InterNode::start(std::unique_ptr<Operation> operation, bool is_send) {
  on_device(operation->device, [&] { is_send ? link_.send(operation->transfer) : link_.recv(operation->transfer); });
  Operation &started = *operation.release();
  in_flight_.push_back(started);
  if (started.owner != nullptr) started.owner->give_to(*this, &started);
  // Most small sends are done at once.
  if (is_send && (started.frame != nullptr || started.transfer.lane == COHORT_LANE_USER)) test(started);
}

bool InterNode::test(Operation &operation) {
  if (!on_device(operation.device, [&] { return link_.test(operation.transfer); })) return false;
  if (operation.receives_step) {
    end_step_receive(operation);
    return true;
  }
  if (operation.holds_data_tag)
    peer(operation.transfer.peer).busy_tags[static_cast<size_t>(operation.transfer.tag)] = false;
  if (Transfer *owner = operation.owner) {
    if (operation.has_no_envelope) owner->message_bytes = operation.transfer.message_bytes;
    owner->complete();
  }
  delete &operation;
  return true;
}

bool InterNode::poll_in_flight() {
  bool moved = false;
  const Operation *first_unfinished = nullptr;
  for (int unfinished = 0; unfinished < most_tests_per_poll;) {
    Operation *operation = in_flight_.front();
    if (operation == nullptr || operation == first_unfinished) break;
    if (test(*operation)) {
      moved = true;
      continue;
    }
    if (unfinished++ == 0) first_unfinished = operation;
    in_flight_.push_back(*in_flight_.pop_front());
  }
  return moved;
}

bool InterNode::abandon(Transfer &transfer) noexcept {
  if (transfer.place == nullptr) {
    awaiting_requests_ -= peers_.find(transfer.peer)->second.awaiting_request.erase(transfer.order);
    return true;
  }
  const std::unique_ptr<Operation> operation(static_cast<Operation *>(transfer.place));
  if (link_.abandon(operation->transfer)) return true;
  const bool is_copy = operation->frame != nullptr;
  quarantine(std::exchange(operation->frame, nullptr));
  return is_copy;
}

void InterNode::address(cohort_transfer_t &transfer, bool is_step, int tag) const {
  const bool is_named = is_step && is_large_group_;
  transfer.lane = is_named ? COHORT_LANE_COLLECTIVE : COHORT_LANE_USER;
  transfer.tag = is_named ? progress::step_tag : tag;
}

void InterNode::send_frame(int receiver, const Frame &frame, Transfer *eager, bool is_step) {
  const size_t bytes = sizeof frame + (eager != nullptr ? eager->bytes : 0);
  auto operation = std::make_unique<Operation>(nullptr, bytes, receiver, 0, COHORT_LANE_USER, eager);
  address(operation->transfer, is_step, 0);
  auto *memory = static_cast<std::byte *>(operation->transfer.buffer = operation->frame = pool::allocate(bytes));
  std::memcpy(memory, &frame, sizeof frame);
  if (bytes != sizeof frame) std::memcpy(memory + sizeof frame, eager->buffer, eager->bytes);
  start(std::move(operation), true);
}

void InterNode::start_data(Transfer &transfer, int tag, size_t bytes, bool is_send) {
  auto operation =
      std::make_unique<Operation>(transfer.buffer, bytes, transfer.peer, tag, COHORT_LANE_COLLECTIVE, &transfer);
  operation->device = transfer.device;
  if (transfer.device != gpu::none) operation->transfer.memory = COHORT_MEMORY_DEVICE;
  operation->holds_data_tag = is_send && tag != 0 && tag < static_cast<int>(data_tags);
  operation->has_no_envelope = !is_send && tag >= static_cast<int>(data_tags);
  start(std::move(operation), is_send);
}

void InterNode::start_directly(Transfer &transfer, bool is_send) {
  static_assert(data_tags <= progress::first_pattern_tag);
  transfer.message_bytes = transfer.bytes;
  start_data(transfer, transfer.tag, transfer.bytes, is_send);
}

// ---- Sending ----

// A rank that only sends has no other reason to look for the credit that has come back.
bool InterNode::has_credit(Peer &to) {
  while (to.credit_used >= window_ && poll_envelopes()) continue;
  return to.credit_used < window_;
}

[[gnu::flatten]] bool InterNode::send_at_once(int receiver, int tag, const void *data, size_t bytes) {
  Peer &to = peer(receiver);
  if (bytes > largest_eager || to.credit_used >= window_ || Frame::begins(data, bytes)) return false;
  to.credit_used += cost_of(bytes);
  return start_at_once(spare_operation(0), receiver, false, tag, const_cast<void *>(data), bytes);
}

[[gnu::flatten]] bool InterNode::send_step_at_once(const Envelope &step, const void *data) {
  Peer &to = peer(step.source);
  if (step.bytes > largest_eager || to.credit_used >= window_) return false;
  const size_t bytes = sizeof(Frame) + step.bytes;
  Operation &operation = spare_operation(bytes);
  auto *const memory = static_cast<std::byte *>(operation.frame);
  new (memory) Frame{.context = step.context, .tag = step.tag, .bytes = step.bytes};
  copy_bytes(memory + sizeof(Frame), static_cast<const std::byte *>(data), step.bytes);
  to.credit_used += cost_of(step.bytes);
  return start_at_once(operation, step.source, true, 0, memory, bytes);
}

// With a frame of this size, or with none. It keeps the frame for a next message that is as long.
InterNode::Operation &InterNode::spare_operation(size_t frame_bytes) {
  if (at_once_ == nullptr) [[unlikely]]
    at_once_ = std::make_unique<Operation>(nullptr, 0, 0, 0, COHORT_LANE_USER, nullptr);
  Operation &operation = *at_once_;
  if (frame_bytes != (operation.frame != nullptr ? operation.transfer.bytes : 0)) [[unlikely]] {
    if (operation.frame != nullptr) pool::release(std::exchange(operation.frame, nullptr), operation.transfer.bytes);
    if (frame_bytes != 0) operation.frame = pool::allocate(operation.transfer.bytes = frame_bytes);
  }
  return operation;
}

bool InterNode::start_at_once(Operation &operation, int receiver, bool is_step, int tag, void *buffer, size_t bytes) {
  cohort_transfer_t &transfer = operation.transfer;
  transfer.buffer = buffer;
  transfer.bytes = bytes;
  transfer.peer = receiver;
  address(transfer, is_step, tag);
  transfer.state = COHORT_TRANSFER_PENDING;
  link_.send(transfer);
  try {
    if (link_.test(transfer)) return true;
  } catch (...) {
    in_flight_.push_back(operation);  // to be abandoned
    throw;
  }
  in_flight_.push_back(operation);
  return false;
}

void InterNode::send(Transfer &transfer, bool is_step) {
  if (at_once_ != nullptr && at_once_->is_linked()) {
    at_once_->owner = &transfer;
    return transfer.give_to(*this, at_once_.release());
  }
  Peer &to = peer(transfer.peer);
  Frame frame{
      .context = transfer.context, .tag = transfer.tag, .bytes = transfer.bytes, .signature = transfer.signature};
  if (transfer.bytes > largest_eager || transfer.device != gpu::none || !has_credit(to)) {
    const Handle handle = name_data(transfer, false);
    frame.kind = Frame::envelope;
    frame.data_tag = static_cast<uint16_t>(handle[data_tag_word]);
    frame.number = handle[number_word];
    // The envelope goes first, so that the receiver matches it while the data is being started.
    send_frame(transfer.peer, frame, nullptr, is_step);
    if (frame.data_tag != 0) start_data(transfer, frame.data_tag, transfer.bytes, true);
    return;
  }
  to.credit_used += cost_of(transfer.bytes);
  if (transfer.context != Context::user || Frame::begins(transfer.buffer, transfer.bytes))
    return send_frame(transfer.peer, frame, &transfer, is_step);
  start(std::make_unique<Operation>(transfer.buffer, transfer.bytes, transfer.peer, transfer.tag, COHORT_LANE_USER,
                                    &transfer),
        true);
}

Handle InterNode::send_data(Transfer &transfer, bool waits_for_match) {
  const Handle handle = name_data(transfer, waits_for_match);
  if (handle[data_tag_word] != 0) start_data(transfer, static_cast<int>(handle[data_tag_word]), transfer.bytes, true);
  return handle;
}

// Or 0 if all are busy. A tag can be used again only among envelopes that are accepted in the order of sending. Those
// of a large group's schedules take another lane, so they have tags of their own.
size_t InterNode::free_data_tag(Peer &to, Context context) const {
  const size_t first_step_tag = is_large_group_ ? data_tags * 3 / 4 : data_tags;
  const bool is_step = is_large_group_ && context == Context::schedule;
  const size_t first = is_step ? first_step_tag : 0;
  const size_t count = is_step ? data_tags - first_step_tag : first_step_tag;
  size_t &last = is_step ? to.last_step_tag : to.last_tag;
  for (size_t tries = 0; tries < count; ++tries) {
    last = (last + 1) % count;
    if (!to.busy_tags[first + last]) return first + last;
  }
  return 0;
}

// Gives the data a tag, or else a number by which the receiver will ask for it.
Handle InterNode::name_data(Transfer &transfer, bool waits_for_match) {
  Peer &to = peer(transfer.peer);
  const size_t cost = cost_of_data(transfer.bytes);
  const size_t tag = free_data_tag(to, transfer.context);
  if (waits_for_match || tag == 0 || (cost != 0 && !has_credit(to))) {
    transfer.order = ++announcements_;
    to.awaiting_request.emplace(transfer.order, &transfer);
    ++awaiting_requests_;
    transfer.give_to(*this);
    return {0, transfer.order};
  }
  to.busy_tags[tag] = true;
  to.credit_used += cost;
  return {tag};
}

}  // namespace cohort::messages
