// InterNode's receiving half.
#include <cstring>

#include "messages/inter_node_parts.hpp"
#include "support/rounding.hpp"

namespace cohort::messages {

void InterNode::post_wildcards() {
  constexpr size_t bytes = sizeof(Frame) + largest_eager;
  constexpr size_t stride = round_up(bytes, 64);
  if (wildcard_memory_.capacity() == 0) matcher_.expect_messages();
  std::byte *const memory = wildcard_memory_.reserve(wildcard_count * stride);
  for (; posted_ < wildcard_count; ++posted_) {
    const size_t index = (oldest_ + posted_) % wildcard_count;
    wildcards_[index] = {memory + index * stride,
                         bytes,
                         COHORT_ANY_RANK,
                         COHORT_ANY_TAG,
                         COHORT_LANE_USER,
                         COHORT_MEMORY_HOST,
                         nullptr,
                         COHORT_TRANSFER_PENDING,
                         0,
                         {}};
    link_.recv(wildcards_[index]);
  }
}

// Takes one message. Its receive is posted again only by a later poll that finds nothing, off the path of an answer.
bool InterNode::poll_envelopes() {
  if (posted_ == 0) post_wildcards();
  cohort_transfer_t &arrived = wildcards_[oldest_];
  if (!link_.test(arrived)) {
    listen();
    return false;
  }
  oldest_ = (oldest_ + 1) % wildcard_count;
  --posted_;
  if (arrived.message_bytes > arrived.bytes)
    fail(COHORT_ERR_TRANSPORT, "the transport ", link_.name(), " gave a message to a receive of another lane");
  dispatch(arrived.peer, arrived.tag, static_cast<const std::byte *>(arrived.buffer), arrived.message_bytes);
  return true;
}

bool InterNode::receive_at_once(Envelope &wanted, void *buffer, unsigned polls) {
  if (is_busy()) return false;
  cohort_transfer_t &arrived = wildcards_[oldest_];
  // Posting is put off while the message may be there already, as in an exchange.
  if (posted_ < wildcard_count / 2) post_wildcards();
  while (!link_.test(arrived)) {
    if (polls-- == 0) return false;
    listen();
  }
  const size_t bytes = arrived.message_bytes;
  if (arrived.peer != wanted.source || arrived.tag != wanted.tag || bytes > std::min(wanted.bytes, largest_eager) ||
      Frame::begins(arrived.buffer, bytes))
    return false;
  copy_bytes(static_cast<std::byte *>(buffer), static_cast<const std::byte *>(arrived.buffer), bytes);
  oldest_ = (oldest_ + 1) % wildcard_count;
  --posted_;
  wanted.bytes = bytes;
  repay(wanted.source, cost_of(bytes));
  return true;
}

[[gnu::flatten]] bool InterNode::receive_step_at_once(const Envelope &step, void *buffer) {
  if (step.bytes > largest_eager) return false;
  if (is_large_group_) return receive_named_step_at_once(step, buffer);
  if (posted_ == 0) post_wildcards();
  cohort_transfer_t &arrived = wildcards_[oldest_];
  if (!link_.test(arrived) || !take_step(arrived, step, buffer)) return false;
  oldest_ = (oldest_ + 1) % wildcard_count;
  --posted_;
  repay(step.source, cost_of(step.bytes));
  return true;
}

// Copies the message out if it is the very one.
bool InterNode::take_step(const cohort_transfer_t &arrived, const Envelope &step, void *buffer) {
  if (arrived.peer != step.source || arrived.message_bytes != sizeof(Frame) + step.bytes) return false;
  Frame frame;
  std::memcpy(&frame, arrived.buffer, sizeof frame);
  if (frame.magic != Frame::magic_number || frame.kind != Frame::eager || frame.context != step.context ||
      frame.tag != step.tag)
    return false;
  copy_bytes(static_cast<std::byte *>(buffer), static_cast<const std::byte *>(arrived.buffer) + sizeof frame,
             step.bytes);
  return true;
}

// If this fails, its receive serves the expect_step() that follows.
[[gnu::noinline]] bool InterNode::receive_named_step_at_once(const Envelope &step, void *buffer) {
  if (peer(step.source).has_step_receive) return false;
  Operation &operation = post_step_receive(step.source);
  if (!link_.test(operation.transfer) || !take_step(operation.transfer, step, buffer)) return false;
  delete &operation;
  peer(step.source).has_step_receive = false;
  repay(step.source, cost_of(step.bytes));
  return true;
}

void InterNode::expect_step(int sender) {
  if (!is_large_group_) return;
  Peer &from = peer(sender);
  ++from.steps_expected;
  if (!from.has_step_receive) post_step_receive(sender);
}

InterNode::Operation &InterNode::post_step_receive(int sender) {
  constexpr size_t bytes = sizeof(Frame) + largest_eager;
  auto operation =
      std::make_unique<Operation>(nullptr, bytes, sender, progress::step_tag, COHORT_LANE_COLLECTIVE, nullptr);
  operation->transfer.buffer = operation->frame = pool::allocate(bytes);
  operation->receives_step = true;
  Operation &posted = *operation;
  start(std::move(operation), false);
  peer(sender).has_step_receive = true;
  return posted;
}

void InterNode::end_step_receive(Operation &operation) {
  const std::unique_ptr<Operation> ended(&operation);
  operation.unlink();
  const int sender = operation.transfer.peer;
  Peer &from = peer(sender);
  from.has_step_receive = false;
  dispatch(sender, 0, static_cast<const std::byte *>(operation.frame), operation.transfer.message_bytes);
  if (from.steps_expected != 0 && --from.steps_expected != 0) post_step_receive(sender);
}

void InterNode::dispatch(int sender, int tag, const std::byte *data, size_t bytes) {
  Frame frame{.tag = tag, .bytes = bytes};
  if (Frame::begins(data, bytes)) {
    std::memcpy(&frame, data, sizeof frame);
    data += sizeof frame;
  }
  const Envelope envelope{sender, frame.tag, frame.context, frame.bytes, frame.signature};
  switch (frame.kind) {
    case Frame::eager:
      if (Unexpected *message = matcher_.arrive(envelope, data, *this)) {
        message->cost = cost_of(envelope.bytes);
      } else {
        repay(sender, cost_of(envelope.bytes));
      }
      return;
    case Frame::envelope:
      return accept(envelope, {frame.data_tag, frame.number});
    case Frame::data_request:
      // An abandoned send is gone.
      if (auto entry = peer(sender).awaiting_request.extract(frame.number)) {
        --awaiting_requests_;
        start_data(*entry.mapped(), 0, entry.mapped()->bytes, true);
      }
      return;
    case Frame::credit:
      peer(sender).credit_used -= frame.bytes;
      return;
  }
}

void InterNode::accept(const Envelope &envelope, const Handle &handle) {
  const uint64_t tag = handle[data_tag_word];
  Peer &from = peer(envelope.source);
  // The sender uses a tag again once its send has ended, which a small one does while its data waits in the MPI. That
  // data comes first under this tag, so it must be taken first.
  if (auto earlier = from.unmatched.extract(tag)) matcher_.fetch(*earlier.mapped());
  const size_t cost = tag != 0 ? cost_of_data(envelope.bytes) : 0;
  Unexpected *message = matcher_.announce(envelope, handle, *this);
  if (message == nullptr) return repay(envelope.source, cost);
  message->cost = cost;
  if (tag != 0) from.unmatched.emplace(tag, message);
}

void InterNode::pull(const Envelope &envelope, const Handle &handle, Transfer &receive) {
  start_data(receive, static_cast<int>(handle[data_tag_word]), envelope.bytes, false);
  if (handle[data_tag_word] == 0)
    send_frame(envelope.source, {.kind = Frame::data_request, .number = handle[number_word]});
}

void InterNode::release(const Unexpected &message) {
  if (message.state == Unexpected::with_sender)
    peer(message.envelope.source).unmatched.erase(message.handle[data_tag_word]);
  repay(message.envelope.source, message.cost);
}

void InterNode::repay(int sender, size_t cost) {
  Peer &from = peer(sender);
  from.credit_owed += cost;
  if (from.credit_owed >= window_ / 2)
    send_frame(sender, {.kind = Frame::credit, .bytes = std::exchange(from.credit_owed, 0)});
}

}  // namespace cohort::messages
