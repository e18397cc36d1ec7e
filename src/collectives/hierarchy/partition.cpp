#include "collectives/hierarchy/partition.hpp"

#include <algorithm>
#include <unordered_map>

namespace cohort::collectives {

Partition::Partition(std::span<const uint64_t> keys) : lineup_(keys.size()) {
  std::unordered_map<uint64_t, size_t> part_by_key;
  std::vector<int> sizes;
  positions_.reserve(keys.size());
  for (const uint64_t key : keys) {
    const size_t part = part_by_key.try_emplace(key, sizes.size()).first->second;
    if (part == sizes.size()) sizes.push_back(0);
    positions_.push_back({static_cast<int>(part), sizes[part]++});
  }

  starts_.reserve(sizes.size() + 1);
  starts_.push_back(0);
  for (const int size : sizes) starts_.push_back(starts_.back() + static_cast<size_t>(size));
  for (int rank = 0; rank < ranks(); ++rank) {
    lineup_[starts_[static_cast<size_t>(part_of(rank))] + static_cast<size_t>(position_of(rank))] = rank;
  }
  std::ranges::sort(sizes);
  smallest_ = sizes.front();
  largest_ = sizes.back();
  median_ = sizes[(sizes.size() - 1) / 2];
  is_in_order_ = std::ranges::is_sorted(lineup_);
}

}  // namespace cohort::collectives
