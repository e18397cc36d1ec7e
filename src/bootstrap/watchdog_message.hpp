// What the watchdogs of a group tell each other.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>

#include "bootstrap/inquiry.hpp"
#include "bootstrap/roll_call.hpp"
#include "bootstrap/stall_report.hpp"

namespace cohort::bootstrap {

struct WatchdogMessage {
  static constexpr size_t most_laggards = 48;

  enum Kind : int32_t {
    abort,     // with a result, and a text as its body
    question,  // of a roll call. With the sequence 0 it asks nothing, and hushes a stall.
    answer,
    report,  // of a branch of a roll call, with laggards as its body
    query,   // to the peer of a message
    reply,   // with the peer's own wait as its body
    stall,   // with a StallReport as its body
  } kind = abort;
  cohort_result_t result = COHORT_SUCCESS;
  RollCall::Question asked{};  // A query has only the caller and the serial. What comes back repeats it.
  uint64_t reached = 0;        // by an answer's sender
  RollCall::Counts counts{};
  progress::MessageNote awaited{};  // by a query's sender
  Testimony testimony{};            // An answer has only the stance.
  size_t body_bytes = 0;
  std::array<char, sizeof(StallReport)> body{};

  void set_body(std::span<const std::byte> bytes) {
    body_bytes = std::min(bytes.size(), body.size());
    if (body_bytes != 0) std::memcpy(body.data(), bytes.data(), body_bytes);
  }
  void set_text(std::string_view text) { set_body(std::as_bytes(std::span(text))); }
  std::string_view text() const { return {body.data(), body_bytes}; }

  std::span<const std::byte> bytes() const {
    return std::as_bytes(std::span(this, 1)).first(offsetof(WatchdogMessage, body) + body_bytes);
  }
  std::span<std::byte> room() { return std::as_writable_bytes(std::span(this, 1)); }
};

}  // namespace cohort::bootstrap
