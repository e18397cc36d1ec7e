// What the Fortran module's interfaces for patterns call.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>

#include "fortran/entry.hpp"
#include "fortran/pattern_call.hpp"

namespace cohort::fortran {
namespace {

// The body sets the shapes, and makes the handle.
template <class Body>
int make(const char *name, cohort_group_t group, Pattern *pattern, Body body) {
  *pattern = {};
  const int result = enter<PatternCall>(name, group, nullptr, body);
  if (result != COHORT_SUCCESS) {
    if (pattern->handle != nullptr) cohort_pattern_destroy(&pattern->handle);
    *pattern = {};
  }
  pattern->group = result == COHORT_SUCCESS ? group : nullptr;
  return result;
}

unsigned flags_of(PatternCall &call, const Integer *flags) {
  return flags != nullptr ? static_cast<unsigned>(call.narrow(*flags)) : 0;
}

// The program's box holds the layers, and the library's doesn't.
cohort_box_t interior(PatternCall &call, const Box &box, const AxisSizes &before, const AxisSizes &after) {
  cohort_box_t own = box.place;
  if (std::count(own.shape, own.shape + box.axes, 0) != 0) return own;
  for (int axis = 0; axis < box.axes; ++axis) {
    if (before[axis] > own.shape[axis] || after[axis] > own.shape[axis] - before[axis]) {
      call.accept("the array is too small to hold the layers");
      break;
    }
    own.start[axis] += static_cast<int64_t>(before[axis]);
    own.shape[axis] -= before[axis] + after[axis];
    own.offset += before[axis] * static_cast<size_t>(own.strides[axis]);
  }
  return own;
}

}  // namespace

COHORT_ENTRY(decompose)(Array shape, cohort_group_t group, Array lower, Array upper, Array parts, const Integer *rank) {
  return enter<PatternCall>("decompose", group, nullptr, [&](PatternCall &call) {
    const size_t axes = size_of(*shape);
    if (axes < 1 || axes > COHORT_BOX_AXES) call.fail("the shape must have 1 to 8 axes");
    call.accept(flaw_of_axis_list(*lower, axes));
    call.accept(flaw_of_axis_list(*upper, axes));
    // The library takes the last axis for the fastest, whose faces cost the most to pack.
    AxisSizes extents = call.axis_sizes(shape, axes);
    std::reverse(extents.begin(), extents.begin() + axes);
    const AxisSizes given = call.axis_sizes(parts, axes);
    std::array<int, COHORT_BOX_AXES> pieces{};
    for (size_t axis = 0; axis < axes; ++axis)
      pieces[axes - 1 - axis] = static_cast<int>(std::min<size_t>(given[axis], INT32_MAX));

    const int owner = rank != nullptr ? call.narrow(*rank) : cohort_rank(group);
    cohort_box_t box{};
    call.run(static_cast<int>(axes), [&](int checked_axes) {
      return cohort_decompose(checked_axes, extents.data(), pieces.data(), owner, group, &box);
    });
    for (size_t axis = 0; axis < axes; ++axis) {
      const size_t in_c = axes - 1 - axis;
      call.store(lower, axis, box.start[in_c] + 1);
      call.store(upper, axis, box.start[in_c] + static_cast<int64_t>(box.shape[in_c]));
      if (parts != nullptr) call.store(parts, axis, pieces[in_c]);
    }
  });
}

COHORT_ENTRY(pattern_from_halo)
(const Box *box, Array width, cohort_group_t group, Pattern *pattern, Array periods, const Integer *flags,
 Array width_after) {
  return make("pattern_from_halo", group, pattern, [&](PatternCall &call) {
    call.accept(box->flaw());
    const auto axes = static_cast<size_t>(box->axes);
    const AxisSizes before = call.widths(width, axes);
    const AxisSizes after = width_after != nullptr ? call.widths(width_after, axes) : before;
    const AxisSizes wraps = call.axis_sizes(periods, axes);
    const cohort_box_t own = interior(call, *box, before, after);
    pattern->has = pattern->wants = box->whole;
    call.make_pattern(flags_of(call, flags), [&](unsigned checked) {
      return cohort_pattern_from_halo(static_cast<int>(axes), &own, before.data(), after.data(), wraps.data(), checked,
                                      group, &pattern->handle);
    });
  });
}

COHORT_ENTRY(pattern_from_boxes)
(Array has, Array wants, cohort_group_t group, Pattern *pattern, Array periods, const Integer *flags) {
  return make("pattern_from_boxes", group, pattern, [&](PatternCall &call) {
    size_t axes = 0;
    const std::vector<cohort_box_t> had = call.boxes(has, axes, pattern->has);
    const std::vector<cohort_box_t> wanted = call.boxes(wants, axes, pattern->wants);
    if (axes == 0 && periods != nullptr) axes = std::min<size_t>(size_of(*periods), COHORT_BOX_AXES);
    call.require(axes != 0, "a rank with no boxes must give periods, if only zeros, to tell the number of axes");
    const AxisSizes wraps = call.axis_sizes(periods, axes);
    call.make_pattern(flags_of(call, flags), [&](unsigned checked) {
      return cohort_pattern_from_boxes(static_cast<int>(axes), had.data(), had.size(), wanted.data(), wanted.size(),
                                       wraps.data(), checked, group, &pattern->handle);
    });
  });
}

COHORT_ENTRY(pattern_from_ids)(Array has, Array wants, cohort_group_t group, Pattern *pattern, const Integer *flags) {
  return make("pattern_from_ids", group, pattern, [&](PatternCall &call) {
    std::vector<int64_t> has_room;
    std::vector<int64_t> wants_room;
    std::span<const int64_t> wanted = call.integers(wants, wants_room);
    const int64_t *had = nullptr;
    size_t has_count = 0;
    if (has->rank == 0) {
      has_count = call.axis_sizes(has, 1)[0];
      // The program numbers these items from 1, and the library from 0.
      call.require(std::ranges::count(wanted, 0) == 0, "where has is a count, ids begin at 1");
      if (wants_room.empty()) wants_room.assign(wanted.begin(), wanted.end());
      for (int64_t &id : wants_room) id -= id > 0 ? 1 : 0;
      wanted = wants_room;
    } else {
      const std::span<const int64_t> ids = call.integers(has, has_room);
      had = ids.data();
      has_count = ids.size();
    }
    pattern->has = Shape::list_of(has_count);
    pattern->wants = Shape::list_of(wanted.size());
    bool is_librarys_refusal = false;
    try {
      call.make_pattern(flags_of(call, flags), [&](unsigned checked) {
        const cohort_result_t result =
            cohort_pattern_from_ids(had, has_count, wanted.data(), wanted.size(), checked, group, &pattern->handle);
        is_librarys_refusal = result == COHORT_ERR_ARGUMENT && checked != ~0U;
        return result;
      });
    } catch (const Error &error) {
      if (has->rank != 0 || !is_librarys_refusal) throw;
      const std::string cause = std::strchr(error.what(), ' ') + 1;
      call.fail((cause + " (an id named here counts from 0, and so is one less than in the program)").c_str());
    }
  });
}

COHORT_ENTRY(pattern_from_ranks)(Array to, cohort_group_t group, Array arriving, Pattern *pattern, Array lengths) {
  return make("pattern_from_ranks", group, pattern, [&](PatternCall &call) {
    std::vector<int> room;
    std::vector<size_t> runs;
    const std::span<const int> ranks = call.integers(to, room);
    size_t leaving = ranks.size();
    if (lengths != nullptr) {
      call.require(call.integers(lengths, runs).size() == ranks.size(), "to and lengths differ in size");
      leaving = std::accumulate(runs.begin(), runs.end(), size_t{0});
    }
    call.require(arriving->rank == 0 && holds_integers(*arriving), "arriving must be a 32-bit or 64-bit integer");
    size_t coming = 0;
    call.pattern_from_ranks(ranks.data(), lengths != nullptr ? runs.data() : nullptr, ranks.size(), &coming,
                            &pattern->handle);
    call.store(arriving, 0, static_cast<int64_t>(coming));
    pattern->has = Shape::list_of(leaving);
    pattern->wants = Shape::list_of(coming);
  });
}

COHORT_ENTRY(pattern_destroy)(Pattern *pattern) {
  const cohort_result_t result = cohort_pattern_destroy(&pattern->handle);
  if (result == COHORT_SUCCESS) pattern->group = nullptr;
  return result;
}

COHORT_ENTRY(exchange)(Array has, Array wants, const Pattern *pattern, cohort_request_t *request) {
  return enter<PatternCall>("exchange", pattern->group, request, [&](PatternCall &call) {
    call.exchange(has, wants, wants, *pattern, [&](const void *from, void *to, size_t count, int type) {
      return cohort_exchange(from, to, count, type, pattern->handle, request);
    });
  });
}

COHORT_ENTRY(exchange_back)(Array wants, Array has, Integer op, const Pattern *pattern, cohort_request_t *request) {
  return enter<PatternCall>("exchange_back", pattern->group, request, [&](PatternCall &call) {
    const cohort_op_t how = call.reduce_with(op, *has);
    call.exchange(has, wants, has, *pattern, [&](const void *from, void *to, size_t count, int type) {
      return cohort_exchange_back(from, to, count, type, how, pattern->handle, request);
    });
  });
}

}  // namespace cohort::fortran
