// A list of ranks that takes no memory where they are evenly spaced, as launchers place them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace cohort {

// Like a span, it owns nothing.
class RankSpan {
 public:
  class Iterator;

  RankSpan() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  RankSpan(const std::vector<int> &listed) : RankSpan(std::span(listed)) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  RankSpan(std::span<const int> listed) : listed_(listed.data()), size_(listed.size()) {}
  static RankSpan spaced(int first, int step, size_t size) { return {nullptr, first, step, size}; }

  // Frees `ranks` if they are evenly spaced, and otherwise refers to them.
  static RankSpan compacting(std::vector<int> &ranks) {
    const int step = ranks.size() > 1 ? ranks[1] - ranks[0] : 1;
    for (size_t i = 1; i < ranks.size(); ++i) {
      if (ranks[i] - ranks[i - 1] != step) return ranks;
    }
    const RankSpan computed = spaced(ranks.empty() ? 0 : ranks[0], step, ranks.size());
    ranks = std::vector<int>();
    return computed;
  }

  size_t size() const { return size_; }
  int operator[](size_t index) const {
    return listed_ != nullptr ? listed_[index] : first_ + static_cast<int>(index) * step_;
  }
  RankSpan subspan(size_t offset, size_t count) const {
    if (listed_ != nullptr || count == 0) return {listed_ != nullptr ? listed_ + offset : nullptr, 0, 0, count};
    return spaced((*this)[offset], step_, count);
  }
  // Of a rank, or size() if it is not there.
  size_t index_of(int rank) const {
    if (listed_ == nullptr && size_ != 0) {
      const auto index = static_cast<size_t>((rank - first_) / step_);
      return index < size_ && (*this)[index] == rank ? index : size_;
    }
    size_t index = 0;
    while (index < size_ && listed_[index] != rank) ++index;
    return index;
  }

  Iterator begin() const;
  Iterator end() const;

 private:
  RankSpan(const int *listed, int first, int step, size_t size)
      : listed_(listed), first_(first), step_(step), size_(size) {}

  const int *listed_ = nullptr;
  int first_ = 0;
  int step_ = 1;
  size_t size_ = 0;
};

// Just enough for a range-based for.
class RankSpan::Iterator {
 public:
  Iterator(const RankSpan &ranks, size_t index) : ranks_(ranks), index_(index) {}
  int operator*() const { return ranks_[index_]; }
  void operator++() { ++index_; }
  bool operator==(const Iterator &other) const { return index_ == other.index_; }

 private:
  RankSpan ranks_;
  size_t index_;
};

inline RankSpan::Iterator RankSpan::begin() const { return {*this, 0}; }
inline RankSpan::Iterator RankSpan::end() const { return {*this, size_}; }

}  // namespace cohort
