// The check that no call of a batch writes memory that another one uses.
#pragma once

#include <span>
#include <vector>

#include "batch/derived_calls.hpp"
#include "collectives/call.hpp"
#include "messages/send_recv.hpp"

namespace cohort::batch {

class Independence {
 public:
  // Throws COHORT_ERR_ARGUMENT, and names the two calls. Each call by itself has been checked.
  void require(std::span<const collectives::Call> calls, const DerivedCalls &derived,
               std::span<const messages::SendRecv> messages, int rank, int size);

 private:
  struct Use {
    uintptr_t begin, end;
    uint32_t user;  // the collectives are counted first
    bool writes;
  };

  void note(const void *base, size_t offset, size_t bytes, bool writes);
  void note(const collectives::Call &call, size_t rank, size_t size);

  std::vector<Use> uses_;
  uint32_t user_ = 0;
};

}  // namespace cohort::batch
