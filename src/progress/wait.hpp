// What a thread is waiting for. Other ranks may ask, through any of its groups.
#pragma once

#include <cstdint>
#include <span>

#include "progress/request.hpp"

namespace cohort::progress {

struct Wait {
  enum Manner : uint8_t { for_one, for_any, polling };

  std::span<Request *const> requests;  // some may be NULL, or have ended
  Manner manner;
  uint64_t number;  // among the thread's waits. Polls take none of their own.

  // The one that stands for all, or NULL.
  Request *first_pending() const {
    for (Request *request : requests) {
      if (request != nullptr && request->is_pending()) return request;
    }
    return nullptr;
  }
};

}  // namespace cohort::progress
