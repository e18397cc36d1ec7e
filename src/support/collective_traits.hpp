// What sets the collectives apart. Every other table with a row for each collective is derived from this one, or is
// checked against it at compile time.
#pragma once

#include <array>
#include <cstddef>

#include "cohort.h"

// In every file that includes this one, a switch over cohort_collective_t that lacks a case doesn't compile.
#pragma GCC diagnostic error "-Wswitch"

namespace cohort {

// The send or the receive buffer of a collective.
struct Side {
  enum Users { nobody, root, everyone } users = nobody;
  bool per_rank = false;  // it has a block for each rank, not just one

  constexpr bool is_used(bool is_root) const { return users == everyone || (users == root && is_root); }
};

struct CollectiveTraits {
  // Whose inputs a scan's result holds: the lower ranks', with or without this rank's own.
  enum Prefix { no_prefix, inclusive, exclusive };

  const char *name = nullptr;
  Side send{}, recv{};
  bool reduces = false;
  Prefix prefix = no_prefix;
  cohort_collective_t plain_form{};  // of a v form: the collective whose blocks all have one size
  // Whether the MPI's own collective can stand for it. A v form's counts may exceed an int on one rank alone, and MPI
  // leaves rank 0's result of an exscan undefined.
  bool has_native = false;

  // Derived.
  cohort_collective_t collective{};
  bool varies = false;  // it is a v form

  constexpr bool is_rooted() const { return send.users == Side::root || recv.users == Side::root; }
  // Whether every rank knows the size of every block.
  constexpr bool sizes_are_shared() const { return !varies || (!is_rooted() && send.per_rank != recv.per_rank); }
};

namespace detail {

// The name is NULL for a number that is no collective.
constexpr CollectiveTraits row_of(cohort_collective_t collective) {
  constexpr Side one{Side::everyone, false};
  constexpr Side many{Side::everyone, true};
  constexpr Side one_at_root{Side::root, false};
  constexpr Side many_at_root{Side::root, true};
  constexpr auto none = CollectiveTraits::no_prefix;
  constexpr auto inclusive = CollectiveTraits::inclusive;
  constexpr auto exclusive = CollectiveTraits::exclusive;
  switch (collective) {
    // Name, send, recv, reduces, prefix, plain form, has_native.
    case COHORT_BARRIER:
      return {"barrier", {}, {}, false, none, {}, true};
    case COHORT_BROADCAST:
      return {"broadcast", one_at_root, one, false, none, {}, true};
    case COHORT_REDUCE:
      return {"reduce", one, one_at_root, true, none, {}, true};
    case COHORT_ALLREDUCE:
      return {"allreduce", one, one, true, none, {}, true};
    case COHORT_SCAN:
      return {"scan", one, one, true, inclusive, {}, true};
    case COHORT_EXSCAN:
      return {"exscan", one, one, true, exclusive, {}, false};
    case COHORT_GATHER:
      return {"gather", one, many_at_root, false, none, {}, true};
    case COHORT_SCATTER:
      return {"scatter", many_at_root, one, false, none, {}, true};
    case COHORT_ALLGATHER:
      return {"allgather", one, many, false, none, {}, true};
    case COHORT_ALLTOALL:
      return {"alltoall", many, many, false, none, {}, true};
    case COHORT_REDUCE_SCATTER:
      return {"reduce_scatter", many, one, true, none, {}, true};
    case COHORT_GATHERV:
      return {"gatherv", one, many_at_root, false, none, COHORT_GATHER, false};
    case COHORT_SCATTERV:
      return {"scatterv", many_at_root, one, false, none, COHORT_SCATTER, false};
    case COHORT_ALLGATHERV:
      return {"allgatherv", one, many, false, none, COHORT_ALLGATHER, false};
    case COHORT_ALLTOALLV:
      return {"alltoallv", many, many, false, none, COHORT_ALLTOALL, false};
    case COHORT_REDUCE_SCATTERV:
      return {"reduce_scatterv", many, one, true, none, COHORT_REDUCE_SCATTER, false};
  }
  return {};
}

}  // namespace detail

// Collectives are numbered from 1 to this, with no gap.
inline constexpr int last_collective = [] {
  int last = 0;
  while (detail::row_of(static_cast<cohort_collective_t>(last + 1)).name != nullptr) ++last;
  return last;
}();

inline constexpr auto collective_traits = [] {
  std::array<CollectiveTraits, last_collective> table;
  for (size_t i = 0; i < table.size(); ++i) {
    const auto collective = static_cast<cohort_collective_t>(i + 1);
    table[i] = detail::row_of(collective);
    table[i].collective = collective;
    table[i].varies = table[i].plain_form != cohort_collective_t{};
  }
  return table;
}();

constexpr bool is_collective(int number) { return number >= 1 && number <= last_collective; }
constexpr const CollectiveTraits &traits_of(int collective) {
  return collective_traits[static_cast<size_t>(collective) - 1];
}

}  // namespace cohort
