// Tells which launches may wait for a peer. NCCL connects at first use, and has no call that says what it has
// connected.
#pragma once

#include <cstdint>
#include <span>
#include <unordered_set>

#include "support/hash.hpp"
#include "transports/nccl/calls.hpp"

namespace cohort::nccl {

class Connections {
 public:
  // Notes a launch, and says whether it may need a connection that no earlier one has made.
  bool add(std::span<const Operation> operations) {
    bool is_new = false;
    uint64_t shape = 0;
    for (const Operation &each : operations) {
      if (each.kind == Operation::allreduce || each.kind == Operation::allgather ||
          each.kind == Operation::reduce_scatter) {
        // Each of their algorithms has its own connections, and NCCL chooses by all such calls of the launch.
        shape = mix(mix(mix(mix(shape, each.kind), each.type), each.op), each.count);
      } else {
        // These two always take the ring. The others are sends and receives, whatever their size.
        const bool takes_ring = each.kind == Operation::broadcast || each.kind == Operation::reduce;
        is_new = paths_.insert(takes_ring ? 0 : static_cast<uint64_t>(each.peer) << 8 | each.kind).second || is_new;
      }
    }
    if (shapes_.size() == most_shapes) shapes_.clear();
    return (shape != 0 && shapes_.insert(shape).second) || is_new;
  }

 private:
  static constexpr size_t most_shapes = 4096;

  std::unordered_set<uint64_t> paths_, shapes_;
};

}  // namespace cohort::nccl
