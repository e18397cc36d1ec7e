// The four ways to make a pattern's graph. Each is collective, and checks its arguments on all ranks.
#pragma once

#include "patterns/set_up.hpp"

namespace cohort::patterns {

// As the program has passed them.
struct GridArguments {
  int axes;
  const size_t *periods;
  unsigned flags;
};

template <class T>
struct List {
  const T *data;
  size_t count;

  // Throws unless it is an array.
  std::span<const T> checked(const char *name) const {
    if (count > PTRDIFF_MAX / sizeof(T))
      fail(COHORT_ERR_ARGUMENT, "the size of ", name, " overflows with ", count, " entries; is a count negative?");
    if (data == nullptr && count != 0) fail(COHORT_ERR_ARGUMENT, name, " is NULL, but must have ", count, " entries");
    return {data, count};
  }
};

std::shared_ptr<exchange::Graph> from_boxes(SetUp &set_up, const GridArguments &arguments, List<cohort_box_t> has,
                                            List<cohort_box_t> wants);
std::shared_ptr<exchange::Graph> from_halo(SetUp &set_up, const GridArguments &arguments, const cohort_box_t *own,
                                           const size_t *before, const size_t *after);
std::shared_ptr<exchange::Graph> from_ids(SetUp &set_up, List<int64_t> has, List<int64_t> wants, unsigned flags);
std::shared_ptr<exchange::Graph> from_ranks(SetUp &set_up, List<int> to, const size_t *lengths, size_t *arriving);

inline void check_flags(unsigned flags, bool is_halo) {
  if ((flags & ~(COHORT_PATTERN_GAPS | COHORT_PATTERN_SHARED | COHORT_PATTERN_FACES)) != 0) {
    fail(COHORT_ERR_ARGUMENT, "flags is ", flags,
         ", but may hold only COHORT_PATTERN_GAPS, COHORT_PATTERN_SHARED and COHORT_PATTERN_FACES");
  }
  if ((flags & COHORT_PATTERN_FACES) != 0 && !is_halo)
    fail(COHORT_ERR_ARGUMENT, "flags has COHORT_PATTERN_FACES, which applies only to a halo");
}

// A layout's functions, for either width of index.
inline void add_items(layout::Layout &layout, std::span<const uint32_t> places) { layout.add_items(0, places); }
inline void add_items(layout::Layout &layout, std::span<const size_t> places) { layout.add_items(places); }
inline void add_ascending_items(layout::Layout &layout, std::span<const uint32_t> places) {
  layout.add_ascending_items(places);
}
inline void add_ascending_items(layout::Layout &layout, std::span<const size_t> places) { layout.add_items(places); }

}  // namespace cohort::patterns
