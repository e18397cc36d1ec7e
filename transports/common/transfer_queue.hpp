// Pending transfers in the order of their calls.
#pragma once

#include "cohort_transport.h"

namespace cohort::transports {

constexpr bool takes(const cohort_transfer_t &receive, int sender, int tag) {
  return (receive.peer == COHORT_ANY_RANK || receive.peer == sender) &&
         (receive.tag == COHORT_ANY_TAG || receive.tag == tag);
}

// Linked through the last word of each transfer's `own`.
class TransferQueue {
 public:
  // Where the pointer to a transfer is kept.
  using Slot = void **;

  TransferQueue() = default;
  TransferQueue(const TransferQueue &) = delete;

  cohort_transfer_t *front() const { return static_cast<cohort_transfer_t *>(first_); }
  Slot begin() { return &first_; }
  // NULL at the end.
  static cohort_transfer_t *at(Slot place) { return static_cast<cohort_transfer_t *>(*place); }
  static Slot after(cohort_transfer_t &transfer) { return &transfer.own[3]; }

  void push(cohort_transfer_t &transfer) {
    *end_ = &transfer;
    end_ = after(transfer);
    *end_ = nullptr;
  }

  void erase(Slot place) {
    *place = *after(*at(place));
    if (*place == nullptr) end_ = place;
  }

  // The first that meets the condition, or the end.
  template <class Condition>
  Slot find(Condition meets) {
    Slot place = begin();
    while (at(place) != nullptr && !meets(*at(place))) place = after(*at(place));
    return place;
  }
  Slot find_taker(int sender, int tag) {
    return find([&](const cohort_transfer_t &receive) { return takes(receive, sender, tag); });
  }

  // Whether it was there.
  bool remove(const cohort_transfer_t &transfer) {
    Slot place = find([&](const cohort_transfer_t &other) { return &other == &transfer; });
    if (at(place) == nullptr) return false;
    erase(place);
    return true;
  }

 private:
  void *first_ = nullptr;
  Slot end_ = &first_;
};

}  // namespace cohort::transports
