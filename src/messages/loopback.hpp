// Messages in host memory from a rank to itself.
#pragma once

#include <algorithm>

#include "messages/matching/matcher.hpp"
#include "support/copy.hpp"
#include "support/error.hpp"

namespace cohort::messages {

// A small one with no receive is buffered, as another rank's would be. A large one waits in place.
class Loopback final : Origin, Holder {
 public:
  explicit Loopback(Matcher &matcher) : matcher_(matcher) {}

  void send(Transfer &transfer) {
    const Envelope envelope{transfer.peer, transfer.tag, transfer.context, transfer.bytes};
    if (transfer.bytes <= largest_buffered && buffered_bytes_ < budget_among(1)) {
      if (Unexpected *message = matcher_.arrive(envelope, transfer.buffer, *this))
        buffered_bytes_ += message->cost = cost_of(transfer.bytes);
      return transfer.complete();
    }
    transfer.give_to(*this);
    transfer.place = matcher_.announce(envelope, {reinterpret_cast<uintptr_t>(&transfer)}, *this);
  }

 private:
  void pull(const Envelope &envelope, const Handle &handle, Transfer &receive) override {
    auto *sent = reinterpret_cast<Transfer *>(handle[0]);  // NOLINT(performance-no-int-to-ptr)
    if (sent == nullptr) fail(COHORT_ERR_ABORTED, "this rank gave up a message to itself");
    copy_bytes(static_cast<std::byte *>(receive.buffer), static_cast<const std::byte *>(sent->buffer),
               std::min(receive.bytes, envelope.bytes));
    sent->complete();
    receive.complete();
  }
  bool can_pull_into(const Transfer &receive) const override { return receive.device == COHORT_NO_DEVICE; }
  void release(const Unexpected &message) override { buffered_bytes_ -= message.cost; }

  bool abandon(Transfer &transfer) noexcept override {
    if (transfer.place != nullptr) static_cast<Unexpected *>(transfer.place)->handle = {};
    return true;
  }

  Matcher &matcher_;
  size_t buffered_bytes_ = 0;
};

}  // namespace cohort::messages
