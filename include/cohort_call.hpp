// The checks of the buffers' types and sizes, for C++ and Fortran. Programs include cohort.hpp.
#ifndef COHORT_CALL_HPP
#define COHORT_CALL_HPP

#include <cstddef>
#include <string>

#include "cohort_buffers.hpp"

namespace cohort {
inline namespace v1 {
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
  void accumulator_allreduce(Input accumulators, Output sums) {
    require(accumulators.count == sums.count, "there must be one sum for each accumulator");
    run(sums.dtype, [&](int type) {
      return cohort_accumulator_allreduce(static_cast<const cohort_accumulator_t *>(accumulators.data), sums.data,
                                          sums.count, type, group_, request_);
    });
  }
  void accumulator_add(Input values, cohort_memory_t memory, cohort_accumulator_t *accumulator) {
    run(values.dtype,
        [&](int type) { return cohort_accumulator_add(values.data, values.count, type, memory, accumulator); });
  }
  void accumulator_add_dot(Input x, Input y, cohort_memory_t memory, cohort_accumulator_t *accumulator) {
    require(x.count == y.count && x.dtype == y.dtype, "x and y differ in size or type");
    run(x.dtype,
        [&](int type) { return cohort_accumulator_add_dot(x.data, y.data, x.count, type, memory, accumulator); });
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
  // A maker that is refused here gets flags that are none, so that it fails on all ranks.
  template <class Function>
  void make_pattern(unsigned flags, Function function) {
    run(1, [&](int is_sound) { return function(is_sound != 0 ? flags : ~0U); });
  }
  void pattern_from_ranks(const int *to, const size_t *lengths, size_t runs, size_t *arriving,
                          cohort_pattern_t *pattern) {
    run(1, [&](int is_sound) {
      return is_sound != 0 ? cohort_pattern_from_ranks(to, lengths, runs, group_, arriving, pattern)
                           : cohort_pattern_from_ranks(nullptr, nullptr, 1, group_, arriving, pattern);
    });
  }

  [[noreturn]] void fail(const char *flaw) const {
    const cohort_result_t result = cohort_refuse(full_name().c_str(), flaw, nullptr, nullptr);
    throw Error(result, cohort_last_error());
  }
  void require(bool holds, const char *flaw) {
    if (!holds && flaw_ == nullptr) flaw_ = flaw;
  }
  template <class Function>
  void run(cohort_dtype_t dtype, Function function) {
    if (flaw_ == nullptr) return check(function(dtype));
    const auto with_no_type = [](void *context) { return (*static_cast<Function *>(context))(0); };
    check(cohort_refuse(full_name().c_str(), flaw_, with_no_type, &function));
  }

 private:
  std::string full_name() const { return std::string("cohort_") + name_; }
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
    require(blocks.counts.data != nullptr && (blocks.offsets.count == 0 || blocks.offsets.data != nullptr),
            "counts or offsets is NULL; in C++, {0, n} is a pointer and a count, and not a list");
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
