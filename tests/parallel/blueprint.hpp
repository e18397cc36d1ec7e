// A pattern as data: what every rank passes to make it. And the oracle, which finds each item's owner cell by cell.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "tests/parallel/dice.hpp"
#include "tests/parallel/job.hpp"

namespace cohort::test {

using Extents = std::array<size_t, COHORT_BOX_AXES>;
using Point = std::array<int64_t, COHORT_BOX_AXES>;

// The same on all ranks.
struct Blueprint {
  enum Kind { from_boxes, from_halo, from_ids, from_ranks };

  // One rank's arguments. A kind takes those that it has.
  struct Share {
    std::vector<cohort_box_t> has_boxes;  // of a halo, the rank's own block
    std::vector<cohort_box_t> wants_boxes;
    Extents before{};
    Extents after{};
    std::vector<int64_t> has_ids;
    std::vector<int64_t> wants_ids;
    std::vector<int> to;
    std::vector<size_t> lengths;  // empty for NULL
  };

  Blueprint(Kind made, int ranks, size_t axis_count = 1)
      : kind(made), axes(axis_count), shares(static_cast<size_t>(ranks)) {}

  Kind kind;
  size_t axes;
  std::vector<Share> shares;
  Extents periods{};
  unsigned flags = 0;
  bool is_numbered = false;  // has_ids count up from 0, and NULL is passed in their place

  // Makes the call. `arriving` is for from_ranks.
  cohort_result_t issue(cohort_group_t group, cohort_pattern_t *pattern, size_t *arriving = nullptr) const;
  std::string describe() const;
};

inline constexpr std::array all_kinds{Blueprint::from_boxes, Blueprint::from_halo, Blueprint::from_ids,
                                      Blueprint::from_ranks};

// All ranks' arrays together have about `items` items, or a few times as many with their padding and layers.
Blueprint random_blueprint(Blueprint::Kind kind, Dice &dice, int ranks, size_t items);

// Each rank's block of a grid that is cut along one axis, dense and with the last axis fastest.
std::vector<cohort_box_t> slabs(const std::vector<size_t> &shape, size_t axis, int ranks);
// A halo on slabs along the first axis, in a grid that wraps along all axes.
Blueprint periodic_halo(const std::vector<size_t> &shape, size_t width, int ranks);
// From slabs along the first axis to slabs along the last, in which the first axis is fastest.
Blueprint transposition(const std::vector<size_t> &shape, int ranks);

// One place that wants an item, and the place of that item's owner.
struct Wire {
  struct End {
    uint32_t rank;
    uint32_t offset;

    bool operator==(const End &) const = default;
  };
  End has;
  End wants;
};

struct Wiring {
  std::vector<Wire> wires;        // those with an end on one rank, in the order in which an exchange back folds them
  std::vector<size_t> has_items;  // the length of each rank's array
  std::vector<size_t> wants_items;
};

Wiring wiring_of(const Blueprint &blueprint, int rank);

// A pattern that is destroyed with its scope.
class Pattern {
 public:
  Pattern() = default;
  Pattern(const Blueprint &blueprint, cohort_group_t group);
  Pattern(const Pattern &) = delete;
  ~Pattern() { destroy(); }

  operator cohort_pattern_t() const { return handle_; }
  cohort_pattern_t *out() { return &handle_; }
  void destroy() { SUCCEEDS(cohort_pattern_destroy(&handle_)); }

  // These are for one made from a blueprint, and outlast `destroy`.
  size_t rank() const { return rank_; }
  const Wiring &wiring() const { return wiring_; }
  const std::string &name() const { return name_; }

 private:
  cohort_pattern_t handle_ = nullptr;
  size_t rank_ = 0;
  Wiring wiring_;
  std::string name_;
};

}  // namespace cohort::test
