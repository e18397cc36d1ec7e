// Cohort for C++17: handles that own, types and counts that come from the buffers, exceptions. See cohort-cxx(7).
#ifndef COHORT_HPP
#define COHORT_HPP

#include <exception>
#include <utility>

#include "cohort_buffers.hpp"
#include "cohort_mpi.h"

namespace cohort {
inline namespace v1 {

// Work that has been started. Declare it after its buffers and its group: the destructor waits, and drops any error.
// While an exception unwinds the stack it first aborts the group, since the peers' calls may then never come.
class Request {
 public:
  Request() = default;
  Request(Request &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), group_(other.group_) {}
  Request &operator=(Request &&other) noexcept {
    Request taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(group_, taken.group_);
    return *this;
  }
  ~Request() {
    if (handle_ == nullptr) return;
    if (std::uncaught_exceptions() > exceptions_) cohort_group_abort(group_);
    cohort_wait(&handle_);
  }

  bool is_pending() const noexcept { return handle_ != nullptr; }
  void wait() { check(cohort_wait(&handle_)); }
  // False if the receive had already met its message, which has then arrived.
  bool cancel() {
    const cohort_result_t result = cohort_cancel(&handle_);
    if (result != COHORT_ERR_CANCELLED) check(result);
    return result == COHORT_ERR_CANCELLED;
  }
  bool test() {
    int done = 0;
    check(cohort_test(&handle_, &done));
    return done != 0;
  }

 private:
  friend class Group;
  friend class Plan;
  static cohort_request_t *slot(Request *request, cohort_group_t group) {
    if (request == nullptr) return nullptr;
    request->wait();
    request->group_ = group;
    return &request->handle_;
  }

  cohort_request_t handle_ = nullptr;
  cohort_group_t group_ = nullptr;
  int exceptions_ = std::uncaught_exceptions();
};

class Plan {
 public:
  Plan() = default;
  Plan(Plan &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), group_(other.group_) {}
  Plan &operator=(Plan &&other) noexcept {
    Plan taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(group_, taken.group_);
    return *this;
  }
  ~Plan() {
    if (handle_ != nullptr) cohort_plan_destroy(&handle_);
  }

  void start(Request *request = nullptr) { check(cohort_plan_start(handle_, Request::slot(request, group_))); }

 private:
  friend class Group;
  cohort_plan_t handle_ = nullptr;
  cohort_group_t group_ = nullptr;
};

class Group {
 public:
  Group() = default;
  // Takes the handle over. The world stays borrowed.
  explicit Group(cohort_group_t handle) noexcept : handle_(handle), is_owned_(handle != cohort_world()) {}
  Group(Group &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)), is_owned_(other.is_owned_) {}
  Group &operator=(Group &&other) noexcept {
    Group taken(std::move(other));
    std::swap(handle_, taken.handle_);
    std::swap(is_owned_, taken.is_owned_);
    return *this;
  }
  ~Group() {
    if (is_owned_ && handle_ != nullptr) cohort_group_destroy(&handle_);
  }

  static Group world() noexcept { return Group(cohort_world()); }
  static Group from_mpi(MPI_Comm comm, const cohort_options_t *options = nullptr) {
    cohort_group_t made = nullptr;
    check(cohort_group_from_mpi(comm, options, &made));
    return Group(made);
  }
  Group split(int color, int key = 0, const cohort_options_t *options = nullptr) {
    cohort_group_t made = nullptr;
    check(cohort_group_split(handle_, color, key, options, &made));
    return Group(made);
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }
  cohort_group_t get() const noexcept { return handle_; }
  int rank() const noexcept { return cohort_rank(handle_); }
  int size() const noexcept { return cohort_size(handle_); }

  void barrier(Request *request = nullptr) { check(cohort_barrier(handle_, Request::slot(request, handle_))); }
  void broadcast(Output buffer, int root, Request *request = nullptr) {
    call("broadcast", request).broadcast(buffer, root);
  }
  void reduce(Input send, Output recv, cohort_op_t op, int root, Request *request = nullptr) {
    call("reduce", request).reduce(send, recv, op, root);
  }
  void allreduce(Input send, Output recv, cohort_op_t op, Request *request = nullptr) {
    call("allreduce", request).each(cohort_allreduce, send, recv, op);
  }
  void scan(Input send, Output recv, cohort_op_t op, Request *request = nullptr) {
    call("scan", request).each(cohort_scan, send, recv, op);
  }
  void exscan(Input send, Output recv, cohort_op_t op, Request *request = nullptr) {
    call("exscan", request).each(cohort_exscan, send, recv, op);
  }
  void gather(Input send, Output recv, int root, Request *request = nullptr) {
    call("gather", request).gather(send, recv, root);
  }
  void scatter(Input send, Output recv, int root, Request *request = nullptr) {
    call("scatter", request).scatter(send, recv, root);
  }
  void allgather(Input send, Output recv, Request *request = nullptr) {
    call("allgather", request).allgather(send, recv);
  }
  void alltoall(Input send, Output recv, Request *request = nullptr) { call("alltoall", request).alltoall(send, recv); }
  void reduce_scatter(Input send, Output recv, cohort_op_t op, Request *request = nullptr) {
    call("reduce_scatter", request).reduce_scatter(send, recv, op);
  }
  void gatherv(Input send, Output recv, Blocks blocks, int root, Request *request = nullptr) {
    call("gatherv", request).gatherv(send, recv, blocks, root);
  }
  void scatterv(Input send, Blocks blocks, Output recv, int root, Request *request = nullptr) {
    call("scatterv", request).scatterv(send, blocks, recv, root);
  }
  void allgatherv(Input send, Output recv, Blocks blocks, Request *request = nullptr) {
    call("allgatherv", request).allgatherv(send, recv, blocks);
  }
  void alltoallv(Input send, Blocks sent, Output recv, Blocks received, Request *request = nullptr) {
    call("alltoallv", request).alltoallv(send, sent, recv, received);
  }
  void reduce_scatterv(Input send, Output recv, Sizes counts, cohort_op_t op, Request *request = nullptr) {
    call("reduce_scatterv", request).reduce_scatterv(send, recv, counts, op);
  }
  void exact_sum(Input values, Output sum, Request *request = nullptr) {
    call("exact_sum", request).exact_sum(values, sum);
  }
  void exact_dot(Input x, Input y, Output dot, Request *request = nullptr) {
    call("exact_dot", request).exact_dot(x, y, dot);
  }
  void send(Input buffer, int to, int tag, Request *request = nullptr) { call("send", request).send(buffer, to, tag); }
  void recv(Output buffer, int from, int tag, cohort_envelope_t *envelope = nullptr, Request *request = nullptr) {
    call("recv", request).recv(buffer, from, tag, envelope);
  }
  void sendrecv(Input send, int to, Output recv, int from, int tag, cohort_envelope_t *envelope = nullptr,
                Request *request = nullptr) {
    call("sendrecv", request).sendrecv(send, to, recv, from, tag, envelope);
  }

  void batch_begin() { check(cohort_batch_begin(handle_)); }
  void batch_end(Request *request = nullptr) { check(cohort_batch_end(handle_, Request::slot(request, handle_))); }
  Plan batch_end_plan() {
    Plan plan;
    plan.group_ = handle_;
    check(cohort_batch_end_plan(handle_, &plan.handle_));
    return plan;
  }

 private:
  detail::Call call(const char *name, Request *request) { return {name, handle_, Request::slot(request, handle_)}; }

  cohort_group_t handle_ = nullptr;
  bool is_owned_ = false;
};

}  // namespace v1
}  // namespace cohort

#endif
