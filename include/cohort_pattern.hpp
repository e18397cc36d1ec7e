// Patterns for C++17: a handle that owns, and that refuses arrays which are too small. cohort.hpp includes this header.
#ifndef COHORT_PATTERN_HPP
#define COHORT_PATTERN_HPP

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "cohort.hpp"

namespace cohort {
inline namespace v1 {

// Values that are read during the call: a braced list, a contiguous range, or {pointer, count}.
template <class T>
struct List {
  List() = default;
  List(const T *first, size_t length) : data(first), count(length) {}
  List(const std::initializer_list<T> &values) : List(std::data(values), values.size()) {}
  template <class Range, std::enable_if_t<std::is_same_v<detail::Pointer<const Range>, const T *> ||
                                              std::is_same_v<detail::Pointer<const Range>, T *>,
                                          int> = 0>
  List(const Range &range) : List(std::data(range), std::size(range)) {}  // NOLINT: implicit by design

  const T *begin() const { return data; }
  const T *end() const { return data + count; }

  const T *data = nullptr;
  size_t count = 0;
};

// The block of `rank`. Zeros in `parts`, a braced list or a contiguous range of ints, are filled in.
template <class Parts = std::vector<int>>
cohort_box_t decompose(const Group &group, List<size_t> shape, Parts &&parts, int rank) {
  detail::Call call("decompose", group.get(), nullptr);
  if (shape.count > COHORT_BOX_AXES) call.fail("the shape has more than 8 axes");
  if (std::size(parts) != shape.count) call.fail("shape and parts differ in size");
  cohort_box_t box{};
  check(cohort_decompose(static_cast<int>(shape.count), shape.data, std::data(parts), rank, group.get(), &box));
  return box;
}

// This rank's block.
template <class Parts = std::vector<int>>
cohort_box_t decompose(const Group &group, List<size_t> shape, Parts &&parts) {
  return decompose(group, shape, parts, group.rank());
}

// This rank's block, where Cohort chooses all cuts.
inline cohort_box_t decompose(const Group &group, List<size_t> shape) {
  return decompose(group, shape, std::vector<int>(shape.count));
}

class Pattern {
 public:
  Pattern() = default;
  Pattern(Pattern &&other) noexcept { swap(other); }
  Pattern &operator=(Pattern &&other) noexcept {
    Pattern(std::move(other)).swap(*this);
    return *this;
  }
  ~Pattern() {
    if (handle_ != nullptr) cohort_pattern_destroy(&handle_);
  }

  // `before` and `after` have an entry for each axis, and so has `periods` unless it is empty.
  static Pattern from_halo(const Group &group, const cohort_box_t &own, List<size_t> before, List<size_t> after,
                           List<size_t> periods = {}, unsigned flags = 0) {
    detail::Call call("pattern_from_halo", group.get(), nullptr);
    const int axes = static_cast<int>(std::min<size_t>(before.count, COHORT_BOX_AXES + 1));
    const bool lists_agree = after.count == before.count && (periods.count == 0 || periods.count == before.count);
    call.require(lists_agree, "before, after and periods need one entry for each axis");
    Pattern made(group);
    call.make_pattern(flags, [&](unsigned checked) {
      return cohort_pattern_from_halo(lists_agree ? axes : 0, &own, before.data, after.data, or_null(periods), checked,
                                      group.get(), &made.handle_);
    });
    made.has_size_ = made.wants_size_ = size_with_layers(axes, own, before.data, after.data);
    return made;
  }

  static Pattern from_boxes(const Group &group, int axes, List<cohort_box_t> has, List<cohort_box_t> wants,
                            List<size_t> periods = {}, unsigned flags = 0) {
    detail::Call call("pattern_from_boxes", group.get(), nullptr);
    const bool lists_agree = periods.count == 0 || periods.count == static_cast<size_t>(axes);
    call.require(lists_agree, "periods needs one entry for each axis");
    Pattern made(group);
    call.make_pattern(flags, [&](unsigned checked) {
      return cohort_pattern_from_boxes(axes, has.data, has.count, wants.data, wants.count,
                                       lists_agree ? or_null(periods) : nullptr, checked, group.get(), &made.handle_);
    });
    for (const cohort_box_t &box : has) made.has_size_ = std::max(made.has_size_, end_of(axes, box));
    for (const cohort_box_t &box : wants) made.wants_size_ = std::max(made.wants_size_, end_of(axes, box));
    return made;
  }

  static Pattern from_ids(const Group &group, List<int64_t> has, List<int64_t> wants, unsigned flags = 0) {
    return of_ids(group, has.data, has.count, wants, flags);
  }
  // The ranks' items are numbered from 0, in rank order.
  static Pattern from_numbers(const Group &group, size_t has_count, List<int64_t> wants, unsigned flags = 0) {
    return of_ids(group, nullptr, has_count, wants, flags);
  }

  // wants_size() is the number of items that arrive.
  static Pattern from_ranks(const Group &group, List<int> to, List<size_t> lengths = {}) {
    detail::Call call("pattern_from_ranks", group.get(), nullptr);
    call.require(lengths.count == 0 || lengths.count == to.count, "to and lengths differ in size");
    Pattern made(group);
    call.pattern_from_ranks(to.data, or_null(lengths), to.count, &made.wants_size_, &made.handle_);
    made.has_size_ = lengths.count == 0 ? to.count : 0;
    for (const size_t length : lengths) made.has_size_ += length;
    return made;
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }
  cohort_pattern_t get() const noexcept { return handle_; }
  // The items that each array must hold at least.
  size_t has_size() const noexcept { return has_size_; }
  size_t wants_size() const noexcept { return wants_size_; }

  // `count` is the elements of one item.
  void exchange(Input has, Output wants, size_t count = 1, Request *request = nullptr) const {
    run("exchange", has, wants, count, request, [&](int type, cohort_request_t *slot) {
      return cohort_exchange(has.data, wants.data, count, type, handle_, slot);
    });
  }
  void exchange_back(Input wants, Output has, cohort_op_t op, size_t count = 1, Request *request = nullptr) const {
    run("exchange_back", has, wants, count, request, [&](int type, cohort_request_t *slot) {
      return cohort_exchange_back(wants.data, has.data, count, type, op, handle_, slot);
    });
  }
  void exchange(Input has, Output wants, Request *request) const { exchange(has, wants, 1, request); }
  void exchange_back(Input wants, Output has, cohort_op_t op, Request *request) const {
    exchange_back(wants, has, op, 1, request);
  }

 private:
  explicit Pattern(const Group &group) : group_(group.get()) {}
  void swap(Pattern &other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(group_, other.group_);
    std::swap(has_size_, other.has_size_);
    std::swap(wants_size_, other.wants_size_);
  }

  static Pattern of_ids(const Group &group, const int64_t *has, size_t has_count, List<int64_t> wants, unsigned flags) {
    Pattern made(group);
    check(cohort_pattern_from_ids(has, has_count, wants.data, wants.count, flags, group.get(), &made.handle_));
    made.has_size_ = has_count;
    made.wants_size_ = wants.count;
    return made;
  }

  static const size_t *or_null(List<size_t> list) { return list.count == 0 ? nullptr : list.data; }
  static bool is_empty(int axes, const cohort_box_t &box) {
    return std::count(box.shape, box.shape + axes, size_t{0}) != 0;
  }
  static bool is_dense(int axes, const cohort_box_t &box) {
    return std::count(box.strides, box.strides + axes, 0) == axes;
  }

  // One past the box's highest item. The library has accepted the box, so nothing overflows.
  static size_t end_of(int axes, const cohort_box_t &box) {
    if (is_empty(axes, box)) return 0;
    size_t items = 1;
    size_t span = 1;
    for (int axis = 0; axis < axes; ++axis) {
      items *= box.shape[axis];
      if (box.strides[axis] > 0) span += (box.shape[axis] - 1) * static_cast<size_t>(box.strides[axis]);
    }
    return box.offset + (is_dense(axes, box) ? items : span);
  }
  static size_t size_with_layers(int axes, cohort_box_t box, const size_t *before, const size_t *after) {
    if (is_empty(axes, box)) return 0;
    if (is_dense(axes, box)) box.offset = 0;
    for (int axis = 0; axis < axes; ++axis) {
      box.shape[axis] += before[axis] + after[axis];
      box.offset -= before[axis] * static_cast<size_t>(box.strides[axis]);
    }
    return end_of(axes, box);
  }

  template <class Has, class Wants, class Function>
  void run(const char *name, Has has, Wants wants, size_t count, Request *request, Function function) const {
    // An array of {} has no type, and takes the other's.
    const cohort_dtype_t dtype = has.dtype != 0 ? has.dtype : wants.dtype;
    cohort_request_t *slot = Request::slot(request, group_);
    detail::Call call(name, group_, slot);
    call.require(wants.dtype == 0 || wants.dtype == dtype, "has and wants differ in type");
    call.require(count == 0 || has.count / count >= has_size_,
                 "has is too small: it needs count * has_size() elements");
    call.require(count == 0 || wants.count / count >= wants_size_,
                 "wants is too small: it needs count * wants_size() elements");
    call.run(dtype, [&](int type) { return function(type, slot); });
  }

  cohort_pattern_t handle_ = nullptr;
  cohort_group_t group_ = nullptr;
  size_t has_size_ = 0;
  size_t wants_size_ = 0;
};

}  // namespace v1
}  // namespace cohort

#endif
