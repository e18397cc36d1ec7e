// One rank's view of a k-nomial tree.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "collectives/algorithms/algorithms.hpp"

namespace cohort::algorithms {

enum class Radix : uint8_t { two = 2, four = 4 };

// A subtree: ranks [first, end), of which `leader` talks to the parent.
struct Branch {
  int leader, first, end;
  int level;
};

// Ranks form aligned groups of k, k^2, ..., each led by the root if it is inside, and otherwise by its first rank.
// Unlike a tree that is rotated to its root, every subtree is then a run of ranks that doesn't wrap. So reductions keep
// rank order, gathered blocks need no reordering, and the ranks of a node stay together.
class Tree {
 public:
  Tree(const Shape &shape, Radix radix) : own_{shape.rank, shape.rank, shape.rank + 1, 0} {
    const int64_t k = static_cast<int>(radix);
    int level = 0;
    for (int64_t width = 1; width < shape.size; width *= k, ++level) {
      const Branch group = branch(shape, shape.rank & -(width * k), width * k, level);
      if (group.leader != shape.rank) {
        parent_ = group.leader;
        return;
      }
      for (int64_t first = own_.first - width; first >= group.first; first -= width) {
        children_[count_++] = branch(shape, first, width, level);
      }
      for (int64_t first = own_.end; first < group.end; first += width) {
        children_[count_++] = branch(shape, first, width, level);
      }
      own_ = group;
    }
  }

  bool is_root() const { return parent_ < 0; }
  int parent() const { return parent_; }
  const Branch &own() const { return own_; }

  // The lowest level first. Each child adjoins the run that this rank and the earlier children make.
  std::span<const Branch> children() const { return {children_.data(), count_}; }

  // Calls visit(child), the highest level first, and between() from one level to the next.
  template <class Visit, class Between>
  void descend(Visit visit, Between between) const {
    for (size_t i = count_; i-- > 0;) {
      visit(children_[i]);
      if (i > 0 && children_[i - 1].level != children_[i].level) between();
    }
  }

 private:
  static Branch branch(const Shape &shape, int64_t start, int64_t width, int level) {
    const auto first = static_cast<int>(start);
    const auto end = static_cast<int>(std::min<int64_t>(start + width, shape.size));
    return {first <= shape.root && shape.root < end ? shape.root : first, first, end, level};
  }

  static constexpr size_t most_children = 48;  // three at each of the 16 levels that radix four can have

  Branch own_;
  int parent_ = -1;
  size_t count_ = 0;
  std::array<Branch, most_children> children_;
};

}  // namespace cohort::algorithms
