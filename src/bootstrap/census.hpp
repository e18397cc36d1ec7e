// How the ranks of a new group compare their settings, and learn where each of them runs.
#pragma once

#include <optional>

#include "bootstrap/attempt.hpp"
#include "bootstrap/message_oob.hpp"
#include "bootstrap/peer_table.hpp"
#include "support/settings.hpp"

namespace cohort::bootstrap {

// The same on all ranks, but for `has_own`. A GPU counts only if this group may use it.
struct GpuCensus {
  bool has_own = false;
  bool has_any = false;
  std::optional<int> first_without;
  std::optional<int> first_unaware;  // whose MPI takes no device pointers
  bool has_nvlink = false;           // on one node, between all GPUs that the ranks may choose
};

struct Census {
  PeerTable peer_table;
  GpuCensus gpus;
};

// The group from which one is made, and the new one's members as its ranks.
struct Parent {
  const PeerTable *peer_table = nullptr;  // NULL for none
  std::span<const int> members;
};

// Collective. Fails on all ranks if `attempt` has failed on one, where `settings` may be NULL, or if their settings
// differ.
Census take_census(MessageOob &whole, const Settings *settings, Parent parent, Attempt &attempt);

}  // namespace cohort::bootstrap
