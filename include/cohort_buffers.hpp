// The buffers of cohort.hpp. Programs include cohort.hpp.
#ifndef COHORT_BUFFERS_HPP
#define COHORT_BUFFERS_HPP

#include <complex>
#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include "cohort.h"

namespace cohort {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(cohort_result_t result, const std::string &message) : std::runtime_error(message), result_(result) {}
  cohort_result_t result() const noexcept { return result_; }

 private:
  cohort_result_t result_;
};

inline void check(cohort_result_t result) {
  if (result != COHORT_SUCCESS) throw Error(result, cohort_last_error());
}

// Zero if Cohort has no such type.
template <class T>
constexpr cohort_dtype_t dtype_of() {
  using std::is_same_v;
  if constexpr (std::is_integral_v<T> && !is_same_v<T, bool>) {
    const int as_signed = sizeof(T) == 1   ? COHORT_INT8
                          : sizeof(T) == 2 ? COHORT_INT16
                          : sizeof(T) == 4 ? COHORT_INT32
                                           : COHORT_INT64;
    return sizeof(T) > 8 ? 0 : std::is_signed_v<T> ? as_signed : as_signed + 1;
  }
  if (is_same_v<T, bool>) return COHORT_BOOL;
  if (is_same_v<T, std::byte>) return COHORT_BYTE;
  if (is_same_v<T, float>) return COHORT_FLOAT32;
  if (is_same_v<T, double>) return COHORT_FLOAT64;
  if (is_same_v<T, std::complex<float>>) return COHORT_COMPLEX_FLOAT32;
  if (is_same_v<T, std::complex<double>>) return COHORT_COMPLEX_FLOAT64;
  if (is_same_v<T, cohort_float64_index_t>) return COHORT_FLOAT64_INDEX;
  return is_same_v<T, cohort_int64_index_t> ? COHORT_INT64_INDEX : 0;
}

namespace detail {

template <class Range>
using Pointer = decltype(std::data(std::declval<Range &>()));
template <class Range>
using Plain = std::remove_cv_t<std::remove_reference_t<Range>>;
// A temporary that owns its elements would be gone before a request or a plan reads them. A span is known by its
// elements being no more const when it is.
template <class Range>
constexpr bool outlives_call = std::is_lvalue_reference_v<Range> ||
                               (std::is_trivially_copyable_v<Plain<Range>> &&
                                std::is_same_v<Pointer<Plain<Range>>, Pointer<const Plain<Range>>>);

// A struct, an enum or an array has an opaque type of its own, which is made at its first use and kept.
template <class T>
cohort_dtype_t element_type() {
  if constexpr (dtype_of<T>() != 0) {
    return dtype_of<T>();
  } else {
    static_assert(std::is_trivially_copyable_v<T>, "the elements must be trivially copyable");
    static_assert(!std::is_scalar_v<T> || std::is_enum_v<T>, "Cohort has no such type; pass a dtype");
    static const cohort_dtype_t opaque = [] {
      cohort_dtype_t made = 0;
      check(cohort_dtype_create_opaque(sizeof(T), &made));
      return made;
    }();
    return opaque;
  }
}

}  // namespace detail

// Elements that a call reads or writes: one variable, a contiguous range, or {pointer, count}.
template <class Void>
struct Buffer {
  Buffer() = default;
  Buffer(Void *first, size_t length, cohort_dtype_t type) : data(first), count(length), dtype(type) {}
  template <class T>
  Buffer(T *first, size_t length) : Buffer(first, length, detail::element_type<std::remove_cv_t<T>>()) {}
  template <class T, std::enable_if_t<std::is_lvalue_reference_v<T> && dtype_of<detail::Plain<T>>() != 0 &&
                                          std::is_convertible_v<std::remove_reference_t<T> *, Void *>,
                                      int> = 0>
  Buffer(T &&variable) : Buffer(&variable, 1) {}  // NOLINT: implicit by design
  template <class Range, std::enable_if_t<std::is_convertible_v<detail::Pointer<Range>, Void *>, int> = 0,
            std::enable_if_t<detail::outlives_call<Range>, int> = 0>
  Buffer(Range &&range) : Buffer(std::data(range), std::size(range)) {}  // NOLINT: implicit by design

  Void *data = nullptr;
  size_t count = 0;
  cohort_dtype_t dtype = 0;
};
using Input = Buffer<const void>;
using Output = Buffer<void>;

// A number that is an rvalue, such as 1 or x * y. Only calls that have read it by the time they return take one.
class Scalar {
 public:
  template <class T, std::enable_if_t<!std::is_lvalue_reference_v<T> && dtype_of<detail::Plain<T>>() != 0, int> = 0>
  Scalar(T &&value) : input_(&value, 1) {}  // NOLINT: implicit by design
  Input input() const noexcept { return input_; }

 private:
  Input input_;
};

// One count or offset for each rank. Cohort copies them during the call.
struct Sizes {
  Sizes() = default;
  Sizes(const size_t *first, size_t length) : data(first), count(length) {}
  template <class Range, class = detail::Pointer<Range>>
  Sizes(const Range &range) : Sizes(std::data(range), std::size(range)) {}  // NOLINT: implicit by design

  const size_t *data = nullptr;
  size_t count = 0;
};

// The blocks in a buffer of a v form. With no offsets, they lie back to back.
struct Blocks {
  Sizes counts{};   // NOLINT(readability-redundant-member-init): so that {counts} draws no warning
  Sizes offsets{};  // NOLINT(readability-redundant-member-init)
};

}  // namespace v1
}  // namespace cohort

#endif
