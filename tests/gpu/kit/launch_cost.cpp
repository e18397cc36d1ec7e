// launch-cost CALLS: the host's time to start common calls on one double, in Cohort and in plain NCCL, and each of them
// as a graph. On one rank an allreduce is only a copy, so run it on two as well.
#include <nccl.h>

#include "tests/gpu/kit/timing.hpp"

namespace kit {
namespace {

void check_nccl(ncclResult_t result) { require(result == ncclSuccess, ncclGetErrorString(result)); }

// Each rank sends its number plus one.
class Comparison {
 public:
  explicit Comparison(size_t calls) : calls_(calls) {
    ncclUniqueId id{};
    if (rank_ == 0) check_nccl(ncclGetUniqueId(&id));
    check(cohort_broadcast(&id, &id, sizeof id, COHORT_BYTE, 0, cohort_world(), nullptr));
    check_nccl(ncclCommInitRank(&plain_, size_, id, rank_));
    from_.write({rank_ + 1.0});
    if (rank_ == 0)
      std::printf("%-20s %10s %10s %10s %18s %14s\n", "us on the host", "Cohort", "NCCL", "more", "Cohort's graph",
                  "NCCL's graph");
  }
  ~Comparison() { check_nccl(ncclCommDestroy(plain_)); }
  Comparison(const Comparison &) = delete;

  void allreduce(const char *name, cohort_op_t op, ncclRedOp_t nccl_op, double wanted) const {
    report(
        name, wanted,
        [&] { check(cohort_allreduce(from_.data(), to_.data(), 1, COHORT_FLOAT64, op, job_.group, nullptr)); },
        [&] { check_nccl(ncclAllReduce(from_.data(), to_.data(), 1, ncclFloat64, nccl_op, plain_, job_.stream)); });
  }

  void all() const {
    allreduce("sum", COHORT_SUM, ncclSum, size_ * (size_ + 1) / 2.0);
    allreduce("maximum", COHORT_MAX, ncclMax, size_);

    const int next = (rank_ + 1) % size_;
    const int previous = (rank_ + size_ - 1) % size_;
    const auto shift = [&] {
      check_nccl(ncclGroupStart());
      check_nccl(ncclSend(from_.data(), 1, ncclFloat64, next, plain_, job_.stream));
      check_nccl(ncclRecv(to_.data(), 1, ncclFloat64, previous, plain_, job_.stream));
      check_nccl(ncclGroupEnd());
    };
    cohort_plan_t plan = nullptr;
    check(cohort_batch_begin(job_.group));
    check(cohort_sendrecv(from_.data(), 1, next, to_.data(), 1, previous, COHORT_FLOAT64, 0, nullptr, job_.group,
                          nullptr));
    check(cohort_batch_end_plan(job_.group, &plan));
    report(
        "a plan's message", previous + 1, [&] { check(cohort_plan_start(plan, nullptr)); }, shift);
    check(cohort_plan_destroy(&plan));

    // Cohort's launches two kernels more.
    cohort_pattern_t pattern = nullptr;
    size_t arriving = 0;
    check(cohort_pattern_from_ranks(&next, nullptr, 1, job_.group, &arriving, &pattern));
    report(
        "a pattern's exchange", previous + 1,
        [&] { check(cohort_exchange(from_.data(), to_.data(), 1, COHORT_FLOAT64, pattern, nullptr)); }, shift);
    check(cohort_pattern_destroy(&pattern));
  }

 private:
  double time(const Work &start, double wanted) const {
    to_.write({0});
    const double median = microseconds(start, calls_, job_.stream);
    require(to_.read()[0] == wanted, "a result is wrong");
    return median;
  }
  double time_as_graph(const Work &start, double wanted) const {
    const Graph graph(job_.stream, start);
    return time([&] { graph.launch(); }, wanted);
  }

  void report(const char *name, double wanted, const Work &in_cohort, const Work &in_nccl) const {
    const double cohort = time(in_cohort, wanted);
    const double nccl = time(in_nccl, wanted);
    const double cohorts_graph = time_as_graph(in_cohort, wanted);
    const double nccls_graph = time_as_graph(in_nccl, wanted);
    if (rank_ == 0)
      std::printf("%-20s %10.2f %10.2f %10.2f %18.2f %14.2f\n", name, cohort, nccl, cohort - nccl, cohorts_graph,
                  nccls_graph);
  }

  size_t calls_;
  Job job_;
  int rank_ = cohort_rank(job_.group);
  int size_ = cohort_size(job_.group);
  Array from_{1, job_.stream}, to_{1, job_.stream};
  ncclComm_t plain_ = nullptr;
};

}  // namespace
}  // namespace kit

int main(int argc, char **argv) {
  const long calls = argc == 2 ? std::strtol(argv[1], nullptr, 10) : 0;
  kit::require(calls > 0, "give the number of calls");
  kit::Comparison(static_cast<size_t>(calls)).all();
}
