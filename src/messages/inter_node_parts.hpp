// What the sending and the receiving half of InterNode share.
#pragma once

#include <cstring>

#include "gpu/device.hpp"
#include "messages/inter_node.hpp"

namespace cohort::messages {

// A small message of the program's travels bare, under its own tag. All else in the user lane begins with one of these,
// and so does a message of the program's that happens to look like one.
struct InterNode::Frame {
  static constexpr uint64_t magic_number = 0xfff7c040279d5ae1U;  // as a double, a NaN that no arithmetic gives
  enum Kind : uint8_t { eager, envelope, data_request, credit };

  uint64_t magic = magic_number;
  Kind kind = eager;
  Context context = Context::user;
  uint16_t data_tag = 0;
  int32_t tag = 0;
  uint64_t bytes = 0;   // of the message, or of credit
  uint64_t number = 0;  // of a message whose data must be asked for
  uint64_t signature = 0;

  static bool begins(const void *data, size_t size) {
    return size >= sizeof(Frame) && std::memcmp(data, &magic_number, sizeof magic_number) == 0;
  }
};

// One of the link's transfers.
struct InterNode::Operation : ListNode, pool::Pooled {
  Operation(void *buffer, size_t bytes, int peer, int tag, cohort_lane_t lane, Transfer *its_owner)
      : transfer{buffer, bytes, peer, tag, lane, COHORT_MEMORY_HOST, nullptr, COHORT_TRANSFER_PENDING, 0, {}},
        owner(its_owner) {}
  Operation(const Operation &) = delete;
  ~Operation() {
    unlink();
    if (frame != nullptr) pool::release(frame, transfer.bytes);
  }

  cohort_transfer_t transfer;
  Transfer *owner;        // that ends with it, or NULL
  void *frame = nullptr;  // the buffer, if it is this operation's own
  int device = gpu::none;
  bool holds_data_tag = false;
  bool has_no_envelope = false;  // a receive that learns its message's size from the link
  bool receives_step = false;    // in place of a wildcard receive
};

// The words of a handle.
enum { data_tag_word, number_word };

// No MPI sends more than this ahead of the receive, so a larger message needs no credit.
inline size_t cost_of_data(size_t bytes) {
  constexpr size_t largest_sent_ahead = size_t{128} << 10;
  return bytes <= largest_sent_ahead ? cost_of(bytes) : 0;
}

}  // namespace cohort::messages
