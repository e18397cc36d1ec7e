#include "patterns/holdings.hpp"

#include <tuple>

#include "support/hash.hpp"

namespace cohort::patterns {
namespace {

constexpr size_t leaf_holdings = 8;

}  // namespace

Holdings::Holdings(pool::Array<Holding> holdings) : holdings_(std::move(holdings)), order_(holdings_.size()) {
  for (size_t i = 0; i < order_.size(); ++i) order_[i].second = i;
  nodes_.reserve(4 * size() / leaf_holdings + 1);
  if (!holdings_.empty()) build(0, size());
}

// Splits at the median of the first corners, along the axis on which a sample of them spreads farthest.
void Holdings::build(size_t begin, size_t end) {
  constexpr size_t samples = 32;
  const auto region_at = [&](size_t i) -> const Region & { return holdings_[order_[i].second].block.region; };
  const size_t at = nodes_.size();
  Node node{Region::none(), SIZE_MAX, begin, end, 0};
  nodes_.push_back(node);
  if (end - begin <= leaf_holdings) {
    for (size_t i = begin; i < end; ++i) {
      node.bounds.join(region_at(i));
      node.earliest = std::min(node.earliest, order_[i].second);
    }
    nodes_[at] = node;
    return;
  }

  // At even steps, the samples of a regular grid could all lie in one row.
  Region corners = Region::none();
  for (size_t sample = 0; sample < std::min(samples, end - begin); ++sample) {
    const Point &corner = region_at(begin + (end - begin <= samples ? sample : mix(at, sample) % (end - begin))).first;
    corners.join({corner, corner});
  }
  size_t widest = 0;
  for (size_t axis = 1; axis < most_axes; ++axis) {
    if (steps(corners.first[axis], corners.last[axis]) > steps(corners.first[widest], corners.last[widest]))
      widest = axis;
  }
  for (size_t i = begin; i < end; ++i) order_[i].first = region_at(i).first[widest];
  const size_t middle = begin + (end - begin) / 2;
  std::nth_element(order_.data() + begin, order_.data() + middle, order_.data() + end);

  build(begin, middle);
  node.right = nodes_.size();
  build(middle, end);
  for (const size_t child : {at + 1, node.right}) {
    node.bounds.join(nodes_[child].bounds);
    node.earliest = std::min(node.earliest, nodes_[child].earliest);
  }
  nodes_[at] = node;
}

std::optional<size_t> Holdings::find(const Region &region, size_t count) const {
  std::optional<size_t> found;
  search(region, count, [&](size_t index) {
    found = index;
    return true;
  });
  return found;
}

bool Holdings::is_hidden(size_t index) const {
  const Region &region = holdings_[index].block.region;
  return search({region.first, region.first}, index,
                [&](size_t earlier) { return holdings_[earlier].block.region.intersection(region) == region; });
}

void Holdings::claim(const Region &wanted, bool may_overlap, pool::Vector<Claim> &claims) const {
  claims.clear();
  pool::Vector<Region> rest;
  search(wanted, size(), [&](size_t index) {
    rest.push_back(holdings_[index].block.region.intersection(wanted));
    while (!rest.empty()) {
      const Region part = rest.back();
      rest.pop_back();
      if (const std::optional<size_t> earlier = may_overlap ? find(part, index) : std::nullopt) {
        subtract(part, holdings_[*earlier].block.region, rest);
      } else {
        claims.push_back({&holdings_[index], part});
      }
    }
    return false;
  });
  std::ranges::sort(claims, [](const Claim &a, const Claim &b) {
    return std::tie(a.owner, a.region.first) < std::tie(b.owner, b.region.first);
  });
}

}  // namespace cohort::patterns
