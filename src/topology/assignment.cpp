#include "topology/assignment.hpp"

#include <algorithm>
#include <climits>

namespace cohort::topology {
namespace {

constexpr int hidden = INT_MAX;
constexpr size_t nobody = SIZE_MAX;

// A matching of least cost. It adds ranks one at a time along shortest augmenting paths, which keeps it optimal after
// each.
class Assignment {
 public:
  explicit Assignment(size_t gpus) : load_(gpus) {}

  // Takes the next rank's distance from each GPU.
  void add(std::vector<int> distances) {
    std::vector<int> cost = distances;                // of the cheapest chain of moves that ends on each GPU
    std::vector<size_t> mover(load_.size(), nobody);  // its last mover; nobody for the new rank itself
    for (bool has_improved = true; has_improved;) has_improved = try_moves(cost, mover);

    size_t gpu = nobody;
    for (size_t other = 0; other < load_.size(); ++other) {
      if (cost[other] == hidden) continue;
      if (gpu == nobody || std::tie(load_[other], cost[other]) < std::tie(load_[gpu], cost[gpu])) gpu = other;
    }
    if (gpu != nobody) {
      ++load_[gpu];
      while (mover[gpu] != nobody) std::swap(gpu, ranks_[mover[gpu]].gpu);
    }
    ranks_.push_back({std::move(distances), gpu});
  }

  size_t gpu_of(size_t rank) const { return ranks_[rank].gpu; }

 private:
  struct Rank {
    std::vector<int> distances;
    size_t gpu;
  };

  bool try_moves(std::vector<int> &cost, std::vector<size_t> &mover) const {
    bool has_improved = false;
    for (size_t rank = 0; rank < ranks_.size(); ++rank) {
      const auto &[distances, from] = ranks_[rank];
      if (from == nobody || cost[from] == hidden) continue;
      for (size_t to = 0; to < load_.size(); ++to) {
        if (distances[to] == hidden) continue;
        const int total = cost[from] - distances[from] + distances[to];
        if (total >= cost[to]) continue;
        cost[to] = total;
        mover[to] = rank;
        has_improved = true;
      }
    }
    return has_improved;
  }

  std::vector<int> load_;
  std::vector<Rank> ranks_;
};

// The index of a bus id, or the list's size if it isn't there.
size_t place_in(const std::vector<std::string> &list, const std::string &bus_id) {
  return static_cast<size_t>(std::ranges::find(list, bus_id) - list.begin());
}

}  // namespace

std::vector<int> assign_gpus(const Machine &machine, std::span<const GpuSeeker> seekers) {
  std::vector<std::string> gpus;
  for (const GpuSeeker &seeker : seekers) {
    for (const std::string &bus_id : seeker.visible) {
      if (place_in(gpus, bus_id) == gpus.size()) gpus.push_back(bus_id);
    }
  }

  Assignment assignment(gpus.size());
  for (const GpuSeeker &seeker : seekers) {
    std::vector<int> distances(gpus.size(), hidden);
    for (const std::string &bus_id : seeker.visible) {
      const Gpu *gpu = machine.find_gpu(bus_id);
      distances[place_in(gpus, bus_id)] = gpu != nullptr ? machine.distance(seeker.cpus, gpu->near) : 0;
    }
    assignment.add(std::move(distances));
  }

  std::vector<int> ordinals(seekers.size(), -1);
  for (size_t rank = 0; rank < seekers.size(); ++rank) {
    const size_t gpu = assignment.gpu_of(rank);
    if (gpu != nobody) ordinals[rank] = static_cast<int>(place_in(seekers[rank].visible, gpus[gpu]));
  }
  return ordinals;
}

}  // namespace cohort::topology
