// Who sends which items to whom: all that a pattern keeps.
#pragma once

#include <memory>
#include <optional>

#include "layout/layout.hpp"
#include "support/intrusive_list.hpp"

namespace cohort::exchange {

class Exchanger;

// The i-th item of one rank's `has` for a partner is the i-th of that partner's `wants` for it. Places that want the
// same item come in the order in which an exchange back folds them.
struct Partner {
  int rank = 0;
  layout::Layout has;    // this rank's items that the partner wants
  layout::Layout wants;  // this rank's places for the partner's items
};

enum class Direction : uint8_t { forward, back };

inline const layout::Layout &source(const Partner &partner, Direction direction) {
  return direction == Direction::forward ? partner.has : partner.wants;
}
inline const layout::Layout &target(const Partner &partner, Direction direction) {
  return direction == Direction::forward ? partner.wants : partner.has;
}

// What the maker of a graph knows at no cost. The graph finds out the rest when it is first needed.
struct Facts {
  std::optional<bool> may_overwrite;  // in one array, some place is both read and written
  std::optional<bool> may_fan_out;    // some item is wanted more than once
};

// Several layouts together.
struct Footprint {
  layout::Range range;
  size_t items = 0;

  void add(const layout::Layout &layout) {
    range = range.joined(layout.range());
    items += layout.items();
  }
};

// It may outlive its group, and can then only be destroyed.
class Graph : public ListNode, public std::enable_shared_from_this<Graph> {
 public:
  // `number` is from Exchanger::free_number, and the same on all ranks. Graphs that are never in use at the same time
  // may share one. The partners ascend by rank, may include this rank, and have some items each.
  Graph(Exchanger &exchanger, uint64_t number, pool::Vector<Partner> partners, Facts facts = {});
  ~Graph();
  Graph(const Graph &) = delete;

  // NULL once the group is gone.
  Exchanger *exchanger() const { return exchanger_; }
  void orphan() noexcept { exchanger_ = nullptr; }
  uint64_t number() const { return number_; }
  // Counts the exchanges, so that partners notice when they are out of step.
  uint32_t next_sequence() { return sequence_++; }

  std::span<const Partner> partners() const { return partners_; }
  // NULL unless this rank is one of them.
  const Partner *self() const { return self_; }
  // All that an exchange reads, and all that it writes.
  const Footprint &sources(Direction direction) const { return direction == Direction::forward ? has_ : wants_; }
  const Footprint &targets(Direction direction) const { return direction == Direction::forward ? wants_ : has_; }

  // This rank as its own partner where both buffers are one array: without the items that are wanted where they lie.
  // It may keep some of those where moving them changes nothing, unless `is_exact`.
  const Partner &self_in_place(bool is_exact);
  bool may_overwrite() {
    if (!found_.may_overwrite) found_.may_overwrite = find_whether_it_overwrites();
    return *found_.may_overwrite;
  }
  bool may_fan_out() {
    if (!found_.may_fan_out) found_.may_fan_out = find_whether_it_fans_out();
    return *found_.may_fan_out;
  }

  // What the folder gpu/ keeps for it.
  std::shared_ptr<void> &gpu_cache() { return gpu_cache_; }

 private:
  bool find_whether_it_overwrites();
  bool find_whether_it_fans_out() const;

  Exchanger *exchanger_;
  uint64_t number_;
  uint32_t sequence_ = 0;
  pool::Vector<Partner> partners_;
  const Partner *self_ = nullptr;
  Footprint has_, wants_;
  Facts given_, found_;
  std::unique_ptr<Partner> in_place_[2];
  std::shared_ptr<void> gpu_cache_;
};

}  // namespace cohort::exchange
