// Some of the blocks that ranks have, and a bounding-volume tree that finds the owners of a region among them.
#pragma once

#include <optional>

#include "patterns/block.hpp"
#include "support/pool.hpp"

namespace cohort::patterns {

// A block that a rank has, within the first period.
struct Holding {
  static constexpr size_t run_of_ids = SIZE_MAX, own_block = SIZE_MAX - 1;

  Block block;
  int64_t rank;
  size_t serial;  // among that rank's holdings
  size_t box;     // in the program's list, or one of the two above
};

// A part of a wanted region, and the holding that owns it.
struct Claim {
  const Holding *owner;
  Region region;
};

class Holdings {
 public:
  Holdings() = default;
  // They ascend by rank and then by serial. Where they overlap, the earlier one owns the items.
  explicit Holdings(pool::Array<Holding> holdings);

  size_t size() const { return holdings_.size(); }
  const Holding &operator[](size_t index) const { return holdings_[index]; }

  // Calls visit(index) for each of the first `count` holdings that overlaps the region, until it returns true.
  template <class Visit>
  bool search(const Region &region, size_t count, Visit visit) const {
    return !nodes_.empty() && search(0, region, count, visit);
  }
  // One of the first `count` holdings that overlaps the region.
  std::optional<size_t> find(const Region &region, size_t count) const;
  // Whether a single earlier holding has all items of this one.
  bool is_hidden(size_t index) const;

  // Replaces `claims` by the disjoint parts of a region that have an owner, in the order of their owners.
  void claim(const Region &wanted, bool may_overlap, pool::Vector<Claim> &claims) const;

 private:
  struct Node {
    Region bounds;
    size_t earliest;
    size_t begin, end;  // in `order_`
    size_t right;       // 0 in a leaf. The left child is the next node.
  };

  template <class Visit>
  bool search(size_t at, const Region &region, size_t count, Visit &visit) const {
    const Node &node = nodes_[at];
    if (node.earliest >= count || !node.bounds.overlaps(region)) return false;
    if (node.right != 0) return search(at + 1, region, count, visit) || search(node.right, region, count, visit);
    for (size_t i = node.begin; i < node.end; ++i) {
      const size_t index = order_[i].second;
      if (index < count && holdings_[index].block.region.overlaps(region) && visit(index)) return true;
    }
    return false;
  }
  void build(size_t begin, size_t end);

  pool::Array<Holding> holdings_;
  pool::Vector<std::pair<int64_t, size_t>> order_;  // a key for sorting, and an index
  pool::Array<Node> nodes_;
};

}  // namespace cohort::patterns
