// How the data of each collective flows through shared memory.
#pragma once

#include "support/collective_traits.hpp"

namespace cohort::shm {

// Who reads from whom.
enum class Flow { everyone, from_root, to_root, up_to_self, below_self };

struct Dataflow {
  Flow flow = Flow::everyone;
  bool parted = false;  // a writer has a block for each reader, not one for all
  bool placed = false;  // a reader has a block for each writer
  bool folds = false;   // a reader reduces what it reads
  bool varies = false;  // a v form: blocks have sizes of their own
  bool sized = false;   // only a block's writer and reader know its size, so the size travels with it
};

constexpr Dataflow dataflow_of(int collective) {
  const CollectiveTraits &traits = traits_of(collective);
  const Flow flow = traits.send.users == Side::root                ? Flow::from_root
                    : traits.recv.users == Side::root              ? Flow::to_root
                    : traits.prefix == CollectiveTraits::inclusive ? Flow::up_to_self
                    : traits.prefix == CollectiveTraits::exclusive ? Flow::below_self
                                                                   : Flow::everyone;
  return {flow, traits.send.per_rank, traits.recv.per_rank, traits.reduces, traits.varies, !traits.sizes_are_shared()};
}

}  // namespace cohort::shm
