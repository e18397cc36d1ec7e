// Cohort for C++17: handles that own, types and counts that come from the buffers, exceptions. See cohort-cxx(7).
#ifndef COHORT_HPP
#define COHORT_HPP

#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "cohort_call.hpp"
#include "cohort_mpi.h"
#include "cohort_request.hpp"

namespace cohort {
inline namespace v1 {

// Cohort runs for as long as this lives. An exception that unwinds it leaves Cohort and MPI running: ending them waits
// for peers that may never come, while an exit makes the launcher end the job.
class Environment {
 public:
  explicit Environment(const cohort_options_t *options = nullptr) { check(cohort_init(options)); }
  Environment(const Environment &) = delete;
  Environment &operator=(const Environment &) = delete;
  ~Environment() {
    if (std::uncaught_exceptions() <= exceptions_) cohort_finalize();
  }

 private:
  int exceptions_ = std::uncaught_exceptions();
};

// An exact sum that is built up piece by piece. A plain value, which starts empty.
class Accumulator {
 public:
  void add(Input values, cohort_memory_t memory = COHORT_MEMORY_HOST) {
    detail::Call("accumulator_add", nullptr, nullptr).accumulator_add(values, memory, &value_);
  }
  void add(Scalar value) { add(value.input()); }
  void add_dot(Input x, Input y, cohort_memory_t memory = COHORT_MEMORY_HOST) {
    detail::Call("accumulator_add_dot", nullptr, nullptr).accumulator_add_dot(x, y, memory, &value_);
  }
  void merge(const Accumulator &other) { check(cohort_accumulator_merge(&other.value_, &value_)); }
  template <class T = double>
  T round() const {
    static_assert(std::is_same_v<T, float> || std::is_same_v<T, double>, "a sum is a float or a double");
    T sum = 0;
    check(cohort_accumulator_round(&value_, &sum, dtype_of<T>()));
    return sum;
  }

  cohort_accumulator_t *get() noexcept { return &value_; }
  const cohort_accumulator_t *get() const noexcept { return &value_; }

 private:
  cohort_accumulator_t value_{};
};

// A const Group communicates: it is the handle that is constant.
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
  Group split(int color, int key = 0, const cohort_options_t *options = nullptr) const {
    cohort_group_t made = nullptr;
    check(cohort_group_split(handle_, color, key, options, &made));
    return Group(made);
  }
  // Collective. The caller frees the communicator.
  [[nodiscard]] MPI_Comm to_mpi() const {
    MPI_Comm made = MPI_COMM_NULL;
    check(cohort_group_to_mpi(handle_, &made));
    return made;
  }

  explicit operator bool() const noexcept { return handle_ != nullptr; }
  cohort_group_t get() const noexcept { return handle_; }
  int rank() const noexcept { return cohort_rank(handle_); }
  int size() const noexcept { return cohort_size(handle_); }

  // The stream is a cudaStream_t.
  void set_stream(void *stream) const { check(cohort_group_set_stream(handle_, stream)); }
  void queue_exact_sums(bool queues = true) const { check(cohort_group_queue_exact_sums(handle_, queues ? 1 : 0)); }
  void synchronize() const { check(cohort_group_synchronize(handle_)); }

  void barrier(Request *request = nullptr) const { check(cohort_barrier(handle_, Request::slot(request, handle_))); }
  void broadcast(Output buffer, int root, Request *request = nullptr) const {
    call("broadcast", request).broadcast(buffer, root);
  }
  void reduce(Input send, Output recv, cohort_op_t op, int root, Request *request = nullptr) const {
    call("reduce", request).reduce(send, recv, op, root);
  }
  void allreduce(Input send, Output recv, cohort_op_t op, Request *request = nullptr) const {
    call("allreduce", request).each(cohort_allreduce, send, recv, op);
  }
  void scan(Input send, Output recv, cohort_op_t op, Request *request = nullptr) const {
    call("scan", request).each(cohort_scan, send, recv, op);
  }
  void exscan(Input send, Output recv, cohort_op_t op, Request *request = nullptr) const {
    call("exscan", request).each(cohort_exscan, send, recv, op);
  }
  void gather(Input send, Output recv, int root, Request *request = nullptr) const {
    call("gather", request).gather(send, recv, root);
  }
  void scatter(Input send, Output recv, int root, Request *request = nullptr) const {
    call("scatter", request).scatter(send, recv, root);
  }
  void allgather(Input send, Output recv, Request *request = nullptr) const {
    call("allgather", request).allgather(send, recv);
  }
  void alltoall(Input send, Output recv, Request *request = nullptr) const {
    call("alltoall", request).alltoall(send, recv);
  }
  void reduce_scatter(Input send, Output recv, cohort_op_t op, Request *request = nullptr) const {
    call("reduce_scatter", request).reduce_scatter(send, recv, op);
  }
  void gatherv(Input send, Output recv, Blocks blocks, int root, Request *request = nullptr) const {
    call("gatherv", request).gatherv(send, recv, blocks, root);
  }
  void scatterv(Input send, Blocks blocks, Output recv, int root, Request *request = nullptr) const {
    call("scatterv", request).scatterv(send, blocks, recv, root);
  }
  void allgatherv(Input send, Output recv, Blocks blocks, Request *request = nullptr) const {
    call("allgatherv", request).allgatherv(send, recv, blocks);
  }
  void alltoallv(Input send, Blocks sent, Output recv, Blocks received, Request *request = nullptr) const {
    call("alltoallv", request).alltoallv(send, sent, recv, received);
  }
  void reduce_scatterv(Input send, Output recv, Sizes counts, cohort_op_t op, Request *request = nullptr) const {
    call("reduce_scatterv", request).reduce_scatterv(send, recv, counts, op);
  }
  void exact_sum(Input values, Output sum, Request *request = nullptr) const {
    call("exact_sum", request).exact_sum(values, sum);
  }
  void exact_dot(Input x, Input y, Output dot, Request *request = nullptr) const {
    call("exact_dot", request).exact_dot(x, y, dot);
  }
  // A contiguous range of Accumulators, and as many floats or doubles.
  void accumulator_allreduce(Input accumulators, Output sums, Request *request = nullptr) const {
    detail::Call checked = call("accumulator_allreduce", request);
    checked.require(accumulators.dtype == detail::element_type<Accumulator>(), "the elements are not Accumulators");
    checked.accumulator_allreduce(accumulators, sums);
  }
  void accumulator_allreduce(const Accumulator &accumulator, Output sum, Request *request = nullptr) const {
    accumulator_allreduce({&accumulator, 1}, sum, request);
  }
  void accumulator_allreduce(const Accumulator &&, Output, Request * = nullptr) const = delete;
  void send(Input buffer, int to, int tag, Request *request = nullptr) const {
    call("send", request).send(buffer, to, tag);
  }
  void recv(Output buffer, int from, int tag, cohort_envelope_t *envelope = nullptr, Request *request = nullptr) const {
    call("recv", request).recv(buffer, from, tag, envelope);
  }
  void sendrecv(Input send, int to, Output recv, int from, int tag, cohort_envelope_t *envelope = nullptr,
                Request *request = nullptr) const {
    call("sendrecv", request).sendrecv(send, to, recv, from, tag, envelope);
  }

  // The same for a number that is an rvalue. It would be gone before a request or a batch reads it.
  void reduce(Scalar send, Output recv, cohort_op_t op, int root) const {
    at_once("reduce").reduce(send.input(), recv, op, root);
  }
  void allreduce(Scalar send, Output recv, cohort_op_t op) const {
    at_once("allreduce").each(cohort_allreduce, send.input(), recv, op);
  }
  void scan(Scalar send, Output recv, cohort_op_t op) const {
    at_once("scan").each(cohort_scan, send.input(), recv, op);
  }
  void exscan(Scalar send, Output recv, cohort_op_t op) const {
    at_once("exscan").each(cohort_exscan, send.input(), recv, op);
  }
  void gather(Scalar send, Output recv, int root) const { at_once("gather").gather(send.input(), recv, root); }
  void allgather(Scalar send, Output recv) const { at_once("allgather").allgather(send.input(), recv); }
  void gatherv(Scalar send, Output recv, Blocks blocks, int root) const {
    at_once("gatherv").gatherv(send.input(), recv, blocks, root);
  }
  void allgatherv(Scalar send, Output recv, Blocks blocks) const {
    at_once("allgatherv").allgatherv(send.input(), recv, blocks);
  }
  void exact_sum(Scalar value, Output sum) const { at_once("exact_sum").exact_sum(value.input(), sum); }
  void send(Scalar value, int to, int tag) const { at_once("send").send(value.input(), to, tag); }
  void sendrecv(Scalar send, int to, Output recv, int from, int tag, cohort_envelope_t *envelope = nullptr) const {
    at_once("sendrecv").sendrecv(send.input(), to, recv, from, tag, envelope);
  }

  // The envelope counts elements of the type T, or of `dtype`.
  template <class T>
  cohort_envelope_t probe(int from, int tag) const {
    return probe(detail::element_type<std::remove_cv_t<T>>(), from, tag);
  }
  cohort_envelope_t probe(cohort_dtype_t dtype, int from, int tag) const {
    cohort_envelope_t envelope{};
    check(cohort_probe(dtype, from, tag, &envelope, handle_));
    return envelope;
  }
  template <class T>
  std::optional<cohort_envelope_t> iprobe(int from, int tag) const {
    return iprobe(detail::element_type<std::remove_cv_t<T>>(), from, tag);
  }
  std::optional<cohort_envelope_t> iprobe(cohort_dtype_t dtype, int from, int tag) const {
    cohort_envelope_t envelope{};
    int found = 0;
    check(cohort_iprobe(dtype, from, tag, &found, &envelope, handle_));
    return found != 0 ? std::optional(envelope) : std::nullopt;
  }
  // Only the buffer's type and size matter.
  cohort_route_t message_route(Input buffer, int to, cohort_memory_t memory = COHORT_MEMORY_HOST) const {
    cohort_route_t route = COHORT_ROUTE_INIT;
    check(cohort_query_message_route(to, buffer.count, buffer.dtype, memory, handle_, &route));
    return route;
  }

  void batch_begin() const { check(cohort_batch_begin(handle_)); }
  void batch_end(Request *request = nullptr) const {
    check(cohort_batch_end(handle_, Request::slot(request, handle_)));
  }
  Plan batch_end_plan() const {
    Plan plan;
    plan.group_ = handle_;
    check(cohort_batch_end_plan(handle_, &plan.handle_));
    return plan;
  }

 private:
  detail::Call call(const char *name, Request *request) const {
    return {name, handle_, Request::slot(request, handle_)};
  }
  detail::Call at_once(const char *name) const {
    detail::Call checked = call(name, nullptr);
    checked.require(cohort_batch_is_open(handle_) == 0,
                    "a temporary would be gone when the batch runs; pass a variable");
    return checked;
  }

  cohort_group_t handle_ = nullptr;
  bool is_owned_ = false;
};

}  // namespace v1
}  // namespace cohort

#include "cohort_pattern.hpp"

#endif
