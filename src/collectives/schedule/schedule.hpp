// One rank's part in a collective, as data: what algorithms write and the executor runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "support/rounding.hpp"

namespace cohort::schedule {

enum class Space : uint8_t { send, recv, scratch };

struct Place {
  Space space = Space::send;
  size_t offset = 0;  // bytes

  constexpr Place operator+(size_t bytes) const { return {space, offset + bytes}; }
  constexpr bool operator==(const Place &) const = default;
};

inline constexpr Place send_buffer{Space::send, 0};
inline constexpr Place recv_buffer{Space::recv, 0};

enum class Action : uint8_t {
  send,      // starts sending `from` to `peer`
  recv,      // starts receiving `to` from `peer`
  copy,      // to = from; the two are disjoint or have the same address, and then nothing is done
  widen,     // partials `to` = this rank's elements `from`
  combine,   // to = from (op) right, on partials; `to` may be either operand
  narrow,    // elements `to` = partials `from`, which hold `peer` ranks
  identity,  // elements `to` = the operator's identity, if it has one
  wait       // finishes every transfer started so far
};

struct Step {
  Action action = Action::wait;
  int peer = 0;
  size_t size = 0;  // bytes for send, recv and copy; elements otherwise
  Place to, from, right;
  // Both ends of a message may leave its size unchecked, if other messages of the call would show a mismatch.
  bool checks_size = true;
};

// Steps are issued in order, and an implied wait follows the last. Messages between two ranks match in order, have the
// same size at both ends and may be empty; a send may last until its receive is started. No rank messages itself.
class Schedule {
 public:
  // Scratch is laid out for a buffer that starts on such a boundary.
  static constexpr size_t scratch_alignment = 64;

  std::span<const Step> steps() const { return steps_; }
  size_t scratch_bytes() const { return scratch_bytes_; }

  // Keeps the capacity, so that a warm call allocates nothing.
  void clear() {
    steps_.clear();
    scratch_bytes_ = 0;
    in_flight_ = false;
  }

  // Scratch that no earlier reservation covers.
  Place reserve(size_t bytes) {
    const size_t offset = round_up(scratch_bytes_, scratch_alignment);
    if (bytes != 0) scratch_bytes_ = offset + bytes;
    return {Space::scratch, bytes != 0 ? offset : 0};
  }

  void send(int peer, Place from, size_t bytes, bool checks_size = true) {
    transfer({Action::send, peer, bytes, {}, used(from, bytes), {}, checks_size});
  }
  void recv(int peer, Place to, size_t bytes, bool checks_size = true) {
    transfer({Action::recv, peer, bytes, used(to, bytes), {}, {}, checks_size});
  }

  void copy(Place to, Place from, size_t bytes) {
    if (to != from) local({Action::copy, 0, bytes, to, from, {}});
  }
  void widen(Place to, Place from, size_t count) { local({Action::widen, 0, count, to, from, {}}); }
  void combine(Place to, Place left, Place right, size_t count) { local({Action::combine, 0, count, to, left, right}); }
  void narrow(Place to, Place from, size_t count, int ranks) { local({Action::narrow, ranks, count, to, from, {}}); }
  void identity(Place to, size_t count) { local({Action::identity, 0, count, to, {}, {}}); }

  // Adds no step if there is nothing to wait for.
  void wait() {
    if (in_flight_) steps_.emplace_back();
    in_flight_ = false;
  }

 private:
  // An empty block may have any offset, into a buffer that is NULL.
  static Place used(Place place, size_t bytes) { return {place.space, bytes != 0 ? place.offset : 0}; }

  void transfer(const Step &step) {
    steps_.push_back(step);
    in_flight_ = true;
  }
  void local(const Step &step) {
    if (step.size != 0) steps_.push_back(step);
  }

  std::vector<Step> steps_;
  size_t scratch_bytes_ = 0;
  bool in_flight_ = false;
};

}  // namespace cohort::schedule
