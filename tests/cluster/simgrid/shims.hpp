// What the simulated ranks count.
#pragma once

#include <cstddef>
#include <map>

// What this rank has from operator new, and the most that it has had since `peak` was last set.
struct Heap {
  ptrdiff_t bytes = 0;
  ptrdiff_t peak = 0;
};
Heap &heap();

// The library's own messages since the map was last cleared, by receiver. Those inside the MPI's collectives and
// communicator calls are not among them.
struct Sent {
  size_t messages = 0;
  size_t bytes = 0;
};
std::map<int, Sent> &sent();
