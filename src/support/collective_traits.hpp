// What sets the collectives apart, as one table.
#pragma once

#include <array>
#include <cstddef>

#include "cohort.h"

namespace cohort {

// The send or the receive buffer of a collective.
struct Side {
  enum Users { nobody, root, everyone } users = nobody;
  bool per_rank = false;  // it has a block for each rank, not just one
};

struct CollectiveTraits {
  const char *name = nullptr;
  Side send, recv;
  bool reduces = false;
  bool varies = false;  // a v form

  constexpr bool is_rooted() const { return send.users == Side::root || recv.users == Side::root; }
  // Whether every rank knows the size of every block.
  constexpr bool sizes_are_shared() const { return !varies || (!is_rooted() && send.per_rank != recv.per_rank); }
};

namespace detail {
constexpr Side one{Side::everyone, false};
constexpr Side many{Side::everyone, true};
constexpr Side one_at_root{Side::root, false};
constexpr Side many_at_root{Side::root, true};

// In the order of cohort_collective_t.
inline constexpr std::array traits{
    CollectiveTraits{"barrier", {}, {}},
    CollectiveTraits{"broadcast", one_at_root, one},
    CollectiveTraits{"reduce", one, one_at_root, true},
    CollectiveTraits{"allreduce", one, one, true},
    CollectiveTraits{"scan", one, one, true},
    CollectiveTraits{"exscan", one, one, true},
    CollectiveTraits{"gather", one, many_at_root},
    CollectiveTraits{"scatter", many_at_root, one},
    CollectiveTraits{"allgather", one, many},
    CollectiveTraits{"alltoall", many, many},
    CollectiveTraits{"reduce_scatter", many, one, true},
    CollectiveTraits{"gatherv", one, many_at_root, false, true},
    CollectiveTraits{"scatterv", many_at_root, one, false, true},
    CollectiveTraits{"allgatherv", one, many, false, true},
    CollectiveTraits{"alltoallv", many, many, false, true},
    CollectiveTraits{"reduce_scatterv", many, one, true, true},
};
}  // namespace detail

constexpr int last_collective = static_cast<int>(detail::traits.size());
constexpr bool is_collective(int number) { return number >= COHORT_BARRIER && number <= last_collective; }
constexpr const CollectiveTraits &traits_of(int collective) {
  return detail::traits[static_cast<size_t>(collective) - 1];
}

}  // namespace cohort
