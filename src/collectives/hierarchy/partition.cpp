#include "collectives/hierarchy/partition.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace cohort::collectives {

Partition::Partition(std::span<const uint64_t> keys) {
  std::unordered_map<uint64_t, int> part_by_key;
  std::vector<int> sizes;
  std::vector<int> part_by_rank(keys.size());
  for (size_t rank = 0; rank < keys.size(); ++rank) {
    const auto new_part = static_cast<int>(sizes.size());
    const int part = rank != 0 && keys[rank] == keys[rank - 1]
                         ? part_by_rank[rank - 1]
                         : part_by_key.try_emplace(keys[rank], new_part).first->second;
    if (part == new_part) sizes.push_back(0);
    ++sizes[static_cast<size_t>(part)];
    part_by_rank[rank] = part;
  }

  starts_.resize(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
  std::ranges::sort(sizes);
  smallest_ = sizes.front();
  largest_ = sizes.back();
  median_ = sizes[(sizes.size() - 1) / 2];
  if (!std::ranges::is_sorted(part_by_rank)) note_order(part_by_rank);
}

void Partition::note_order(std::span<const int> part_by_rank) {
  low_bits_of_part_.resize(part_by_rank.size());
  lineup_.resize(part_by_rank.size());
  std::vector<int> ends = starts_;
  int step = 0;
  bool is_evenly_spaced = true;
  for (int rank = 0; rank < ranks(); ++rank) {
    const int part = part_by_rank[static_cast<size_t>(rank)];
    low_bits_of_part_[static_cast<size_t>(rank)] = static_cast<uint16_t>(part);
    const auto place = static_cast<size_t>(ends[static_cast<size_t>(part)]++);
    lineup_[place] = rank;
    if (place == ranks_before(part)) continue;
    if (step == 0) step = rank - lineup_[place - 1];
    is_evenly_spaced = is_evenly_spaced && rank - lineup_[place - 1] == step;
  }
  if (!is_evenly_spaced) return;
  step_ = step;
  firsts_.reserve(static_cast<size_t>(parts()));
  for (int part = 0; part < parts(); ++part) firsts_.push_back(lineup_[ranks_before(part)]);
  lineup_ = std::vector<int>();
}

int Partition::part_of(int rank) const {
  if (is_in_order()) {
    if (smallest_ == largest_) return rank / largest_;
    return static_cast<int>(std::ranges::upper_bound(starts_, rank) - starts_.begin()) - 1;
  }
  constexpr int period = UINT16_MAX + 1;
  const auto lacks_it = [&](int part) { return members(part).index_of(rank) == members(part).size(); };
  int part = low_bits_of_part_[static_cast<size_t>(rank)];
  while (part + period < parts() && lacks_it(part)) part += period;
  return part;
}

}  // namespace cohort::collectives
