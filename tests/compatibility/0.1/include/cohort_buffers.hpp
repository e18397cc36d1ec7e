// The buffers of cohort.hpp, and the checks of their sizes. Programs include cohort.hpp.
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

}  // namespace detail

// Elements that a call reads or writes: one variable, a contiguous range, or {pointer, count}.
template <class Void>
struct Buffer {
  Buffer() = default;
  Buffer(Void *first, size_t length, cohort_dtype_t type) : data(first), count(length), dtype(type) {}
  template <class T>
  Buffer(T *first, size_t length) : Buffer(first, length, dtype_of<std::remove_cv_t<T>>()) {
    static_assert(dtype_of<std::remove_cv_t<T>>() != 0, "Cohort has no such type; pass {pointer, count, dtype}");
  }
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

namespace detail {

// One call's checks. A refused call still goes to the library, with no type, so that it uses up its sequence number
// and spoils an open batch as any other refusal does.
class Call {
 public:
  Call(const char *name, cohort_group_t group, cohort_request_t *request)
      : name_(name), group_(group), request_(request) {}

  void each(decltype(cohort_allreduce) *function, Input send, Output recv, cohort_op_t op) {
    pair(send, 1, recv, 1);
    run(send.dtype, [&](int type) { return function(send.data, recv.data, send.count, type, op, group_, request_); });
  }
  void broadcast(Output buffer, int root) {
    run(buffer.dtype, [&](int type) {
      return cohort_broadcast(buffer.data, buffer.data, buffer.count, type, root, group_, request_);
    });
  }
  void reduce(Input send, Output recv, cohort_op_t op, int root) {
    if (is(root)) pair(send, 1, recv, 1);
    run(send.dtype,
        [&](int type) { return cohort_reduce(send.data, recv.data, send.count, type, op, root, group_, request_); });
  }
  void gather(Input send, Output recv, int root) {
    if (is(root)) pair(send, 1, recv, ranks());
    run(send.dtype,
        [&](int type) { return cohort_gather(send.data, recv.data, send.count, type, root, group_, request_); });
  }
  void scatter(Input send, Output recv, int root) {
    if (is(root)) pair(send, ranks(), recv, 1);
    run(recv.dtype,
        [&](int type) { return cohort_scatter(send.data, recv.data, recv.count, type, root, group_, request_); });
  }
  void allgather(Input send, Output recv) {
    pair(send, 1, recv, ranks());
    run(send.dtype,
        [&](int type) { return cohort_allgather(send.data, recv.data, send.count, type, group_, request_); });
  }
  void alltoall(Input send, Output recv) {
    pair(send, ranks(), recv, ranks());
    run(send.dtype,
        [&](int type) { return cohort_alltoall(send.data, recv.data, send.count / ranks(), type, group_, request_); });
  }
  void reduce_scatter(Input send, Output recv, cohort_op_t op) {
    pair(send, ranks(), recv, 1);
    run(recv.dtype,
        [&](int type) { return cohort_reduce_scatter(send.data, recv.data, recv.count, type, op, group_, request_); });
  }
  void gatherv(Input send, Output recv, Blocks blocks, int root) {
    if (is(root)) fit(blocks, recv, send);
    run(send.dtype, [&](int type) {
      return cohort_gatherv(send.data, send.count, recv.data, blocks.counts.data, offsets(blocks), type, root, group_,
                            request_);
    });
  }
  void scatterv(Input send, Blocks blocks, Output recv, int root) {
    if (is(root)) fit(blocks, send, recv);
    run(recv.dtype, [&](int type) {
      return cohort_scatterv(send.data, blocks.counts.data, offsets(blocks), recv.data, recv.count, type, root, group_,
                             request_);
    });
  }
  void allgatherv(Input send, Output recv, Blocks blocks) {
    fit(blocks, recv, send);
    run(send.dtype, [&](int type) {
      return cohort_allgatherv(send.data, send.count, recv.data, blocks.counts.data, offsets(blocks), type, group_,
                               request_);
    });
  }
  void alltoallv(Input send, Blocks sent, Output recv, Blocks received) {
    fit(sent, send, recv);
    fit(received, recv, send);
    run(send.dtype, [&](int type) {
      return cohort_alltoallv(send.data, sent.counts.data, offsets(sent), recv.data, received.counts.data,
                              offsets(received), type, group_, request_);
    });
  }
  void reduce_scatterv(Input send, Output recv, Sizes counts, cohort_op_t op) {
    fit({counts, {}}, send, recv);
    if (flaw_ == nullptr && group_ != nullptr)
      require(recv.count == counts.data[cohort_rank(group_)], "recv's size is not this rank's count");
    run(send.dtype, [&](int type) {
      return cohort_reduce_scatterv(send.data, recv.data, counts.data, type, op, group_, request_);
    });
  }
  void exact_sum(Input values, Output sum) {
    require(sum.count == 1 && sum.dtype == values.dtype, "the sum must be one element of the values' type");
    run(values.dtype,
        [&](int type) { return cohort_exact_sum(values.data, sum.data, values.count, type, group_, request_); });
  }
  void exact_dot(Input x, Input y, Output dot) {
    require(x.count == y.count && x.dtype == y.dtype, "x and y differ in size or type");
    require(dot.count == 1 && dot.dtype == x.dtype, "the result must be one element of x's type");
    run(x.dtype, [&](int type) { return cohort_exact_dot(x.data, y.data, dot.data, x.count, type, group_, request_); });
  }
  void send(Input buffer, int to, int tag) {
    run(buffer.dtype,
        [&](int type) { return cohort_send(buffer.data, buffer.count, type, to, tag, group_, request_); });
  }
  void recv(Output buffer, int from, int tag, cohort_envelope_t *envelope) {
    run(buffer.dtype,
        [&](int type) { return cohort_recv(buffer.data, buffer.count, type, from, tag, envelope, group_, request_); });
  }
  void sendrecv(Input send, int to, Output recv, int from, int tag, cohort_envelope_t *envelope) {
    require(send.dtype == recv.dtype, "send and recv differ in type");
    run(send.dtype, [&](int type) {
      return cohort_sendrecv(send.data, send.count, to, recv.data, recv.count, from, type, tag, envelope, group_,
                             request_);
    });
  }

  void require(bool holds, const char *flaw) {
    if (!holds && flaw_ == nullptr) flaw_ = flaw;
  }
  template <class Function>
  void run(cohort_dtype_t dtype, Function function) {
    const cohort_result_t result = function(flaw_ == nullptr ? dtype : 0);
    if (flaw_ != nullptr && (result == COHORT_ERR_ARGUMENT || result == COHORT_SUCCESS)) {
      throw Error(COHORT_ERR_ARGUMENT, std::string("cohort_") + name_ + ": " + flaw_);
    }
    check(result);
  }

 private:
  bool is(int root) const { return cohort_rank(group_) == root; }
  size_t ranks() const { return static_cast<size_t>(cohort_size(group_)); }
  static const size_t *offsets(Blocks blocks) { return blocks.offsets.count == 0 ? nullptr : blocks.offsets.data; }

  void pair(Input send, size_t send_blocks, Output recv, size_t recv_blocks) {
    require(send.dtype == recv.dtype, "send and recv differ in type");
    require(send.count % send_blocks == 0 && recv.count % recv_blocks == 0 &&
                send.count / send_blocks == recv.count / recv_blocks,
            "the sizes of send and recv don't fit each other and the group");
  }
  template <class Whole, class Other>
  void fit(Blocks blocks, Whole whole, Other other) {
    require(whole.dtype == other.dtype, "send and recv differ in type");
    require(blocks.counts.count == ranks() && (blocks.offsets.count == 0 || blocks.offsets.count == ranks()),
            "counts and offsets need one entry for each rank");
    size_t end = 0;
    for (size_t i = 0; flaw_ == nullptr && i < ranks(); ++i) {
      const size_t count = blocks.counts.data[i];
      const size_t begin = blocks.offsets.count == 0 ? end : blocks.offsets.data[i];
      require(count == 0 || (begin <= whole.count && count <= whole.count - begin), "a block lies outside its buffer");
      end = begin + count;
    }
  }

  const char *name_;
  cohort_group_t group_;
  cohort_request_t *request_;
  const char *flaw_ = nullptr;
};

}  // namespace detail

}  // namespace v1
}  // namespace cohort

#endif
