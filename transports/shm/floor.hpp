// The free space of /dev/shm that is left to the MPI. Its files are sparse, and it dies of SIGBUS if they can't grow.
#pragma once

#include <cstddef>

namespace cohort::shm {

// The floor follows the most ranks that any of this process's groups has had on the node.
void note_ranks_on_node(size_t ranks);

// How many bytes may still be taken.
size_t room_above_floor();

}  // namespace cohort::shm
