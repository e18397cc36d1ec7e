// What the ranks of a link tell each other, and how they choose from it whether their communicator blocks.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "transports/nccl/calls.hpp"

namespace cohort::nccl {

inline bool is_set_to(const char *variable, std::string_view value) {
  const char *found = std::getenv(variable);
  return found != nullptr && found == value;
}

// NCCL lets its environment override what it is asked for.
inline bool must_block() { return is_set_to("NCCL_COMM_BLOCKING", "1"); }

inline bool may_block(const cohort_site_t &site) {
  if (must_block()) return true;
  // Communicator::interrupt() needs the sharing.
  if (is_set_to("NCCL_COMM_BLOCKING", "0") || is_set_to("NCCL_COMM_SPLIT_SHARE_RESOURCES", "0")) return false;
  return site.services->struct_size > offsetof(cohort_services_t, must_be_abortable) &&
         site.services->must_be_abortable(&site) == 0;
}

struct Card {
  ncclUniqueId id;  // only on rank 0's
  bool may_block;

  static Card of(const void *cards, int rank) {
    Card card{};
    std::memcpy(&card, static_cast<const std::byte *>(cards) + static_cast<size_t>(rank) * sizeof card, sizeof card);
    return card;
  }
};

inline bool all_may_block(const void *cards, int ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    if (!Card::of(cards, rank).may_block) return false;
  }
  return true;
}

}  // namespace cohort::nccl
