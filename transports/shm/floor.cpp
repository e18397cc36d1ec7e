#include "transports/shm/floor.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

namespace cohort::shm {
namespace {

// The size of each rank's file in Open MPI 4.
constexpr size_t floor_for_each_rank = size_t{4} << 20;

constinit std::atomic<size_t> ranks_on_node{1};

}  // namespace

void note_ranks_on_node(size_t ranks) {
  for (size_t known = ranks_on_node; known < ranks && !ranks_on_node.compare_exchange_weak(known, ranks);) continue;
}

// The floor is at most half of the file system, or else 16 ranks in a container's 64 MB would share no memory at all.
size_t room_above_floor() {
  struct statvfs space {};
  // A tmpfs with no limit has no blocks to count.
  if (statvfs("/dev/shm", &space) != 0 || space.f_blocks == 0) return SIZE_MAX;
  const size_t floor = std::min<size_t>(ranks_on_node * floor_for_each_rank, space.f_blocks * space.f_frsize / 2);
  return std::max<size_t>(space.f_bavail * space.f_frsize, floor) - floor;
}

}  // namespace cohort::shm
