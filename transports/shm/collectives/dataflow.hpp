// How the data of each collective flows through shared memory.
#pragma once

#include <array>

#include "cohort.h"

namespace cohort::shm {

// Who reads from whom.
enum class Flow { everyone, from_root, to_root, up_to_self, below_self };

struct Dataflow {
  Flow flow = Flow::everyone;
  bool parted = false;  // a writer has a block for each reader, not one for all
  bool placed = false;  // a reader has a block for each writer
  bool folds = false;   // a reader reduces what it reads
  bool varies = false;  // blocks have sizes of their own
  bool sized = false;   // and only their two ends know them, so each size travels with its block
};

// In the order of cohort_collective_t.
inline constexpr std::array dataflows{
    Dataflow{},  // barrier
    Dataflow{.flow = Flow::from_root},
    Dataflow{.flow = Flow::to_root, .folds = true},
    Dataflow{.folds = true},
    Dataflow{.flow = Flow::up_to_self, .folds = true},
    Dataflow{.flow = Flow::below_self, .folds = true},
    Dataflow{.flow = Flow::to_root, .placed = true},  // gather
    Dataflow{.flow = Flow::from_root, .parted = true},
    Dataflow{.placed = true},
    Dataflow{.parted = true, .placed = true},
    Dataflow{.parted = true, .folds = true},
    Dataflow{.flow = Flow::to_root, .placed = true, .varies = true, .sized = true},  // gatherv
    Dataflow{.flow = Flow::from_root, .parted = true, .varies = true, .sized = true},
    Dataflow{.placed = true, .varies = true},
    Dataflow{.parted = true, .placed = true, .varies = true, .sized = true},
    Dataflow{.parted = true, .folds = true, .varies = true},
};

constexpr Dataflow dataflow_of(int collective) { return dataflows[static_cast<size_t>(collective) - 1]; }

}  // namespace cohort::shm
