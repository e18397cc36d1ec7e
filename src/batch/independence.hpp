// The check that no call of a batch writes memory that another one uses.
#pragma once

#include <span>
#include <vector>

#include "batch/derived_calls.hpp"
#include "collectives/call.hpp"
#include "exchange/field.hpp"
#include "messages/send_recv.hpp"

namespace cohort::batch {

class Independence {
 public:
  // Throws COHORT_ERR_ARGUMENT, and names the two calls. Each call by itself has been checked.
  void require(std::span<const collectives::Call> calls, const DerivedCalls &derived,
               std::span<const messages::SendRecv> messages, std::span<const exchange::Field> fields, int rank,
               int size);

 private:
  struct Use {
    uintptr_t begin, end;
    uint32_t user;  // the collectives are counted first
    bool writes;
  };

  void note(const void *base, size_t offset, size_t bytes, bool writes);
  void note(const collectives::Call &call, size_t rank, size_t size);
  void note_bounds(const exchange::Field &field);
  void note_items(const exchange::Field &field);
  // Two uses, of which the first writes, or NULLs.
  std::pair<const Use *, const Use *> find_clash();

  std::vector<Use> uses_;
  uint32_t user_ = 0;
};

}  // namespace cohort::batch
